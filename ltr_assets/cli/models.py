"""`ltr models`"""

from typing import Any

import click

from ltr_assets.cli._options import dataset_option, json_option, print_json


@click.command()
@click.argument("name", metavar="[DATASET]", required=False)
@dataset_option
@json_option
def command(name: str | None, dataset: str | None, as_json: bool) -> None:
    """List the versions that passed the gate, with their figures.

    Each version's figures are from the test queries of its own day.
    """
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.live import read_models
    from ltr_assets.store.versions import is_kept
    from ltr_assets.tracking.upkeep import catch_up

    found = find_dataset(name or dataset)
    catch_up(found, check_alias=True)
    models = read_models(found)
    versions = [
        {
            "version": version.number,
            "live": version.number == models.live,
            "created": version.created,
            **version.figures,
            "run_id": version.run_id,
            "bundle": str(found.state / version.bundle) if is_kept(found, version) else None,
        }
        for version in models.versions
    ]
    if as_json:
        print_json({"dataset": found.name, "live": models.live, "pinned": models.pinned, "versions": versions})
    elif versions:
        _print_versions(versions, models.pinned)
    else:
        click.echo(f"No run of {found.name!r} has passed the gate. `ltr report` says why.")


def _print_versions(versions: list[dict[str, Any]], pinned: bool) -> None:
    from ltr_assets.cli._display import percent, print_table

    live = "live, pinned" if pinned else "live"
    rows = [
        [
            one["version"],
            live if one["live"] else "" if one["bundle"] else "pruned",
            one["created"][:16].replace("T", " "),
            f"{one['test_queries']:,}",
            f"{one['baseline_ndcg']:.4f}",
            f"{one['model_ndcg']:.4f}",
            percent(one["gain"], one["gain_interval"]),
        ]
        for one in versions
    ]
    print_table(["Version", "State", "Trained (UTC)", "Test queries", "Baseline", "NDCG@10", "Gain"], rows)
    for caveat in {one["synthetic"] for one in versions if "synthetic" in one}:
        click.echo(caveat)
    if pinned:
        click.echo("A rollback pinned the live version. `ltr promote` lifts the pin.")
