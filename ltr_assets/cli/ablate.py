"""`ltr ablate`"""

from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import folds_option, json_option, print_json, set_option


@click.command()
@takes_dataset()
@folds_option
@set_option
@json_option
def command(dataset: str | None, folds: int | None, overrides: dict[str, Any], as_json: bool) -> None:
    """Retrain without each family of features, and score on validation queries. Nothing goes live."""
    from ltr_assets.cli._display import ProgressBars, print_table
    from ltr_assets.pipeline.experiments import ablations
    from ltr_assets.pipeline.stage import Build
    from ltr_assets.store.datasets import find_dataset, open_dataset

    opened = open_dataset(dataset, overrides) if dataset else find_dataset(None)
    settings = opened.settings(overrides | ({"folds": folds} if folds else {}))
    with opened.locked(), ProgressBars() as progress:
        rows = sorted(ablations(Build(opened, settings, progress)), key=lambda row: row["ndcg"])
    scored_on = f"{settings.folds} folds" if settings.folds else "validation"
    if as_json:
        print_json({"dataset": opened.name, "scored_on": scored_on, "ablations": rows})
    elif not rows:
        click.echo("This model has no family of features that can be left out.")
    else:
        click.echo(f"NDCG@10 on {scored_on} ({rows[0]['queries']:,} queries), whole model: {rows[0]['whole_ndcg']:.4f}")
        print_table(["Without", "NDCG@10", "Change", f"{settings.gate.confidence:.0%} interval"], map(_cells, rows))


def _cells(row: dict[str, Any]) -> list[str]:
    low, high = row["change_interval"]
    return [
        row["without"],
        f"{row['ndcg']:.4f}",
        f"{row['ndcg'] - row['whole_ndcg']:+.4f}",
        f"{low:+.4f} to {high:+.4f}",
    ]
