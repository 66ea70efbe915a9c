"""`ltr promote`"""

import click

from ltr_assets.cli._dataset import takes_dataset


@click.command()
@takes_dataset()
def command(dataset: str | None) -> None:
    """Make the newest version that passed the gate live, and undo the pin that `ltr rollback` set."""
    from ltr_assets.report.run_page import refresh_pages
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.versions import promote
    from ltr_assets.tracking.sync import catch_up

    found = find_dataset(dataset)
    click.echo(f"Version {promote(found).number} of {found.name} is live. The next run that passes replaces it.")
    refresh_pages(found)
    catch_up(found, check_alias=True)
    from ltr_assets.defs.live import tell_dagster  # last, since Dagster takes seconds to import

    tell_dagster(found)
