"""`ltr rollback`"""

import click

from ltr_assets.cli._dataset import takes_dataset


@click.command()
@takes_dataset("version", is_dataset=lambda word, _: not word.isdecimal())
def command(version: str | None, dataset: str | None) -> None:
    """Make an earlier version live, and pin it until `ltr promote`.

    VERSION is a number from `ltr models`; by default the version that was live before this one.
    """
    from ltr_assets.report.run_page import refresh_pages
    from ltr_assets.store.datasets import find_dataset
    from ltr_assets.store.versions import roll_back
    from ltr_assets.tracking.sync import catch_up

    found = find_dataset(dataset)
    restored = roll_back(found, None if version is None else click.INT(version))
    click.echo(f"Version {restored.number} of {found.name} is live. No run replaces it until `ltr promote`.")
    refresh_pages(found)
    catch_up(found, check_alias=True)
    from ltr_assets.defs.live import tell_dagster  # last, since Dagster takes seconds to import

    tell_dagster(found)
