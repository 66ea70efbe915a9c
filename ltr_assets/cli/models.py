"""`ltr models`"""

from typing import Any

import click

from ltr_assets.cli._dataset import takes_dataset
from ltr_assets.cli._options import json_option, print_json


@click.command()
@takes_dataset()
@json_option
def command(dataset: str | None, as_json: bool) -> None:
    """List the versions that passed the gate, with their figures.

    Each version's figures come from the test queries of the run that trained it.
    """
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.live import read_models
    from ltr_assets.store.standing import standing
    from ltr_assets.store.versions import is_kept

    found = find_dataset(dataset)
    models = read_models(found)
    versions = [
        {
            "version": version.number,
            "live": version.number == models.live,
            "outcome": standing(models, version),
            "created": version.created,
            **version.figures,
            "run_id": version.run_id,
            "bundle": str(found.state / version.served_bundle) if is_kept(found, version) else None,
        }
        for version in models.versions
    ]
    if as_json:
        print_json({"dataset": found.name, "live": models.live, "pinned": models.pinned, "versions": versions})
    elif versions:
        _print_versions(versions, models.pinned)
    else:
        click.echo(f"No run of {found.name!r} has passed the gate. `ltr report` says why.")


def _figures(one: dict[str, Any]) -> list[str]:
    from ltr_assets.cli._display import percent

    if "unlearned" in one:
        return ["", "", "", "unlearned"]
    ndcg = (f"{one[name]:.4f}" for name in ("baseline_ndcg", "model_ndcg"))
    return [f"{one['test_queries']:,}", *ndcg, percent(one["gain"], one["gain_interval"])]


def _print_versions(versions: list[dict[str, Any]], pinned: bool) -> None:
    from ltr_assets.cli._display import print_table

    live = "live, pinned" if pinned else "live"
    rows = [
        [
            one["version"],
            live if one["live"] else one["outcome"].replace("_", " ") if one["bundle"] else "pruned",
            one["created"][:16].replace("T", " "),
            *_figures(one),
        ]
        for one in versions
    ]
    print_table(["Version", "State", "Trained (UTC)", "Test queries", "Baseline", "NDCG@10", "Gain"], rows)
    for caveat in dict.fromkeys(one[name] for one in versions for name in ("unlearned", "synthetic") if name in one):
        click.echo(caveat)
    if pinned:
        click.echo("A rollback pinned the live version. `ltr promote` lifts the pin.")
