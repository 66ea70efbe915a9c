"""Speed against the peer, and at scale, as Markdown tables. By default every part runs.

Each row is printed as soon as it is known. Run it on an idle machine, from the repository's root.
"""

import platform
import tempfile
import time
from pathlib import Path

import click
import psutil

from benchmarks.speed.breadth import breadth, click_log, thorough
from benchmarks.speed.commands import commands
from benchmarks.speed.harness import Bench
from benchmarks.speed.parts import encoding, ndcg, vectors
from benchmarks.speed.queries import http, rank_query
from benchmarks.speed.runs import runs
from benchmarks.speed.scale import scale, table
from benchmarks.speed.shared_cores import shared_cores
from ltr_assets.threads import usable_cores

_AGAINST_PEERS = (runs, rank_query, http, ndcg, encoding)
_ALONE = (shared_cores, breadth, click_log, thorough, commands, vectors, table, scale)
PARTS = {part.__name__: part for part in (*_AGAINST_PEERS, *_ALONE)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--data", envvar="LTR_TEST_DATA", default="../shared/data", type=Path, help="Holds travel and vispub.")
@click.option("--repeats", default=3, type=click.IntRange(min=1), help="Times are the medians of so many.")
@click.option("--scale", "scales", multiple=True, default=(1, 10, 70), type=click.IntRange(min=1), help="Repeatable.")
@click.option("--table-rows", default=1_200_000, type=click.IntRange(min=12_000))
@click.option("--vectors", "kept", type=Path, help="Keep the vectors of `breadth` and `thorough` here for next time.")
def main(parts, data, repeats, scales, table_rows, kept):
    memory = psutil.virtual_memory().total / 2**30
    click.echo(f"{usable_cores()} cores, {memory:.0f} GiB, {platform.platform()}, Python {platform.python_version()}")
    failed = []
    with tempfile.TemporaryDirectory(prefix="ltr-speed-") as scratch:
        bench = Bench(
            data.resolve(), Path(scratch), repeats, scales, table_rows, (kept or Path(scratch, "vectors")).resolve()
        )
        for name in parts or PARTS:
            started = time.perf_counter()
            try:
                PARTS[name](bench)
            except Exception as error:  # the other parts are still worth their time
                click.echo(f"{name} failed: {type(error).__name__}: {error}", err=True)
                failed.append(name)
            click.echo(f"({name} took {time.perf_counter() - started:.0f} s)", err=True)
    if failed:
        raise click.ClickException(f"These parts failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
