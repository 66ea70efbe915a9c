"""`ltr experiment`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, print_json
from ltr_assets.errors import InputError, LtrError

if TYPE_CHECKING:
    from ltr_assets.evaluation.interleaving import Outcome


@click.command()
@takes_dataset()
@json_option
def command(dataset: str | None, as_json: bool) -> None:
    """Say which side of `ltr serve --interleave A B` searchers prefer, and log it to MLflow.

    DATASET is the folder that was given as --log, or the name of the data set whose folder that is.
    Look as often as you like: the interval allows for it.
    """
    from dataclasses import asdict

    from ltr_assets.config import Settings
    from ltr_assets.evaluation.interleaving import outcomes
    from ltr_assets.sources.formats.search_log import searches
    from ltr_assets.sources.reading import Reading
    from ltr_assets.sources.server_logs import is_search_log
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.tracking.interleaving import log_outcome

    is_folder = dataset is not None and Path(dataset).expanduser().is_dir()
    folder = Path(dataset or "").expanduser() if is_folder else find_dataset(dataset).settings_folder
    reading, paths = Reading(Settings()), sorted(filter(is_search_log, folder.glob("*")))
    if not (found := outcomes(search for _, _, search in searches(paths, reading))):
        raise InputError(f"{folder} holds no interleaved search. Log some: ltr serve --log {folder} --interleave A B")
    if as_json:
        latest, *earlier = (asdict(outcome) | {"verdict": outcome.verdict} for outcome in found)
        print_json(latest | {"earlier": earlier})
    else:
        for outcome in reversed(found):
            _print(outcome)
    warnings = [finding.message for finding in reading.findings]
    try:
        for outcome in found:
            click.echo(f"MLflow: {log_outcome(outcome, folder)}", err=True)
    except LtrError as error:
        warnings.append(f"The result is not in MLflow. {error}")
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _print(outcome: "Outcome") -> None:
    from ltr_assets.cli._display import plain, print_table

    low, high = outcome.interval
    rows = {
        "Searches": f"{outcome.searches:,} on {outcome.dataset}, since {outcome.started[:16].replace('T', ' ')} UTC",
        "Won by A": f"{outcome.a_wins:,} ({outcome.a})",
        "Won by B": f"{outcome.b_wins:,} ({outcome.b})",
    }
    if outcome.b_share is not None:
        rows["B's share"] = f"{outcome.b_share:.1%} (95% interval {low:.1%} to {high:.1%})"
    print_table(["", ""], rows.items(), header=False)
    click.echo(f"{plain(outcome.verdict)}\n")
