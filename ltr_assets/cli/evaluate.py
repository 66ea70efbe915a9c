"""`ltr evaluate`: score and compare runs that were made anywhere."""

from pathlib import Path
from typing import Any

import click

from ltr_assets.cli._options import json_option, print_json, set_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COMPARED = "ndcg@10"


@click.command("evaluate")
@click.argument("qrels", type=_FILE)
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=_FILE)
@click.option("--gain", type=click.Choice(["exponential", "linear"]), help="2^grade - 1, or the grade as in trec_eval.")
@click.option("--metric", "further", multiple=True, help="A further metric, such as recall@100. May be repeated.")
@set_option
@json_option
def command(
    qrels: Path,
    runs: tuple[Path, ...],
    gain: str | None,
    further: tuple[str, ...],
    overrides: dict[str, Any],
    as_json: bool,
) -> None:
    """Score TREC runs against QRELS, and compare each with the first. Any table of judgments or ranks will do."""
    from dataclasses import asdict

    from ltr_assets.config import Settings
    from ltr_assets.metrics import METRICS, JudgedRun, compare
    from ltr_assets.schema import ENGINE_SCORE
    from ltr_assets.sources.reading import Reading
    from ltr_assets.sources.runs import read_runs

    reading = Reading(Settings().updated(overrides).updated({"labels": {"gain": gain}} if gain else {}))
    judgments, tables = read_runs(qrels, list(runs), reading)
    for finding in reading.findings:
        click.echo(f"Warning: {finding.message}", err=True)
    names, form = list(dict.fromkeys([*METRICS, *further])), reading.settings.labels.gain
    scores = [JudgedRun(run, judgments, gain=form).metrics(run[ENGINE_SCORE], names) for run in tables]
    results = [{"run": str(path), **values.mean().to_dict()} for path, values in zip(runs, scores, strict=True)]
    for result, values in zip(results[1:], scores[1:], strict=True):
        result["against_first"] = asdict(compare(scores[0][_COMPARED], values[_COMPARED]))
    if as_json:
        # The first run's metrics stand at the top too, which is all that a caller with one run needs.
        print_json({**results[0], "queries": len(scores[0]), "gain": form, "runs": results})
    else:
        _print(results, names, f"{len(scores[0]):,} queries, {form} gain")


def _print(results: list[dict[str, Any]], names: list[str], caption: str) -> None:
    width = max(len(caption), *(len(result["run"]) for result in results))
    click.echo(caption.ljust(width) + "".join(f"  {name:>7}" for name in names))
    for result in results:
        click.echo(result["run"].ljust(width) + "".join(f"  {result[name]:{max(7, len(name))}.4f}" for name in names))
    for result in results[1:]:
        against = result["against_first"]
        change = "the first scores 0"
        if against["gain"] is not None:
            change = "{:+.1%} (95% interval {:+.1%} to {:+.1%})".format(against["gain"], *against["gain_interval"])
        click.echo(
            f"{result['run']} against the first, {_COMPARED}: {change}, p = {against['p_value']:.4f}; "
            f"{against['wins']} wins, {against['ties']} ties, {against['losses']} losses"
        )
