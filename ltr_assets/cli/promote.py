"""`ltr promote`"""

import click

from ltr_assets.cli._options import dataset_option


@click.command()
@click.argument("name", metavar="[DATASET]", required=False)
@dataset_option
def command(name: str | None, dataset: str | None) -> None:
    """Lift the pin of a rollback, and make the newest version that passed the gate live."""
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.versions import promote
    from ltr_assets.tracking.upkeep import catch_up

    found = find_dataset(name or dataset)
    click.echo(f"Version {promote(found).number} of {found.name} is live. The next run that passes replaces it.")
    catch_up(found, check_alias=True)
