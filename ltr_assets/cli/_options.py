"""Options and output that several subcommands share."""

import json
import tomllib
from pathlib import Path
from typing import Any

import click


def _parse_overrides(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    from ltr_assets.config import merged

    overrides: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} has no value. Write it as gate.min_gain=0.1.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        for key in reversed(name.strip().split(".")):
            value = {key: value}
        overrides = merged(overrides, value)
    return overrides


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse_overrides,
    help="Override a setting of ltr.toml, such as text.language=german. May be repeated.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
open_option = click.option("--open/--no-open", "in_browser", default=True, help="Show the page in the browser.")
folds_option = click.option(
    "--folds", type=click.IntRange(2, 20), help="Cross-validate over this many folds of the non-test queries."
)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def show_page(path: Path, in_browser: bool) -> None:
    import webbrowser

    click.echo(path)
    if in_browser and not webbrowser.open(path.resolve().as_uri()):
        click.echo("No browser was found. The page is one file: copy it to any machine that has one.", err=True)
