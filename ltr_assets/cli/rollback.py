"""`ltr rollback`"""

import click

from ltr_assets.cli._options import dataset_option


@click.command()
@click.argument("version", type=int, required=False)
@dataset_option
def command(version: int | None, dataset: str | None) -> None:
    """Make an earlier version live, and pin it until `ltr promote`.

    VERSION is a number from `ltr models`; by default the version that was live before this one.
    """
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.versions import roll_back
    from ltr_assets.tracking.upkeep import catch_up

    found = find_dataset(dataset)
    restored = roll_back(found, version)
    click.echo(f"Version {restored.number} of {found.name} is live. No run replaces it until `ltr promote`.")
    catch_up(found, check_alias=True)
