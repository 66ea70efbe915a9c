"""`ltr init`: write a data set's ltr.toml."""

from pathlib import Path
from typing import Any

import click

from ltr_assets.cli._options import set_option


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--sample-clicks", is_flag=True, help="First write a simulated shop and its click log into FOLDER.")
@set_option
def command(folder: Path, sample_clicks: bool, overrides: dict[str, Any]) -> None:
    """Look at the files in FOLDER, and write a commented ltr.toml with what was understood."""
    from ltr_assets.config import SETTINGS_FILE, load_settings
    from ltr_assets.errors import InputError
    from ltr_assets.files import written_aside
    from ltr_assets.sources.clicks.simulation import write_sample
    from ltr_assets.sources.corpus import read_files
    from ltr_assets.sources.reading import InvalidData, Reading
    from ltr_assets.sources.summary import settings_text

    path = folder / SETTINGS_FILE
    if path.exists():
        raise InputError(f"{path} already exists. Edit it, or remove it to start again.")
    if sample_clicks:
        write_sample(folder)
    reading, corpus, problems = Reading(load_settings(folder, overrides)), None, None
    try:
        corpus = read_files(folder, reading)
    except InvalidData as error:
        problems = error
    text = settings_text(folder, reading, corpus)
    with written_aside(path) as partial:
        partial.write_text(text, encoding="utf-8")
    click.echo(f"{text}\nWrote {path}.")
    if problems:
        raise InputError(f"{problems}\nMend that, then check with: ltr validate {folder}")
    click.echo(f"Next: ltr run {folder}")
