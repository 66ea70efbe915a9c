"""Showing a page that a subcommand found or wrote."""

from pathlib import Path

import click

open_option = click.option("--open/--no-open", "in_browser", default=True, help="Show the page in the browser.")


def show_page(path: Path, in_browser: bool) -> None:
    import webbrowser

    click.echo(path)
    if in_browser and not webbrowser.open(path.resolve().as_uri()):
        click.echo("No browser was found. The page is one file: copy it to any machine that has one.", err=True)
