"""`ltr export`"""

import json
from pathlib import Path

import click

from ltr_assets.cli._dataset import takes_dataset


def _parse_renames(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.rpartition("=") for pair in pairs]
    for pair, (column, _, name) in zip(pairs, parts, strict=True):
        if not (column and name):
            raise click.BadParameter(f"{pair!r} needs two names. Write it as feature_1=title_bm25.")
    return {column: name for column, _, name in parts}


@click.command()
@click.option(
    "--to",
    "target",
    required=True,
    metavar="TARGET",
    help="opensearch (the LTR plugin, also Elasticsearch's), solr, vespa, or painless (a rescore script).",
)
@takes_dataset()
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="By default, standard output.")
@click.option("--name", help="The model's name in the engine. By default from the data set and the bundle's id.")
@click.option(
    "--rename",
    multiple=True,
    metavar="COLUMN=NAME",
    callback=_parse_renames,
    help="The engine's name for a column of the table. May be repeated.",
)
@click.option("--missing-as-zero", is_flag=True, help="The table has 0 where the engine has no value.")
def command(
    target: str, dataset: str | None, out: Path | None, name: str | None, rename: dict[str, str], missing_as_zero: bool
) -> None:
    """Write the live model for a search engine. It must have been trained on a table of the engine's features.

    DATASET may be a bundle's folder.
    """
    from ltr_assets.export import export_model
    from ltr_assets.store.live import find_bundle

    export = export_model(find_bundle(dataset), target, name=name, rename=rename, missing_as_zero=missing_as_zero)
    text = json.dumps(export.content, separators=(",", ":"), allow_nan=False)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text)
    else:
        click.echo(text)
    notes = [*export.notes, f"The engine must supply: {', '.join(export.features)}."]
    if export.offset:
        notes.append(f"Its scores are the model's {export.offset:+.6f}, as the engine allows none below 0.")
    click.echo("\n".join(notes), err=True)
