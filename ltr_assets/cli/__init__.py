"""The `ltr` command. Each module here that is not private is a subcommand, and exposes it as `command`.

A subcommand imports the library inside its function, so that `--help` and the others stay quick.
"""

import os
import pkgutil
import sys
from importlib import import_module

import click

from ltr_assets.errors import LtrError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # A trailing underscore lets a module be named after a keyword, as `import_` is.
        return [module.name.rstrip("_") for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(__path__):
            if module.name[0] != "_" and module.name.rstrip("_") == cmd_name:
                return import_module(f"{__name__}.{module.name}").command
        return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ltr-assets")
def ltr() -> None:
    """Train, check and serve a learning-to-rank model. State lives below LTR_HOME, by default this folder."""


def main() -> None:
    try:
        code = ltr(prog_name="ltr", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = 2
    except click.Abort:
        click.echo("Interrupted.", err=True)
        code = 130
    except Exception as error:
        if os.environ.get("LTR_DEBUG"):
            raise
        expected = isinstance(error, LtrError | OSError)
        message = error if expected else f"{type(error).__name__}: {error} (set LTR_DEBUG=1 for the traceback)"
        click.echo(f"Error: {message}", err=True)
        code = getattr(error, "exit_code", LtrError.exit_code)
    sys.exit(code)
