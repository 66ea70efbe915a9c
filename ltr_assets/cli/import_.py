"""`ltr import`: build a data set from a public dump."""

import datetime
from pathlib import Path

import click


@click.group("import")
def command() -> None:
    """Build a data set from a public dump."""


@command.command()
@click.argument("dump", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cutoff", required=True, type=click.DateTime(["%Y-%m-%d"]), help="Earlier questions are the documents.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The new data set's folder.")
def stackexchange(dump: Path, cutoff: datetime.datetime, out: Path) -> None:
    """From a site's Posts, Votes and PostLinks, as XML or CSV: find the earlier questions that users linked."""
    from ltr_assets.sources.stackexchange import import_dump

    counts = import_dump(dump, cutoff, out)
    click.echo(f"Wrote {', '.join(f'{count:,} {name}' for name, count in counts.items())}. Next: ltr run {out}")
