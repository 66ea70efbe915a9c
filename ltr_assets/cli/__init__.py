"""The `ltr` command. Each module here that is not private is a subcommand, and exposes it as `command`.

A subcommand imports the library inside its function, so that `--help` and the others stay quick.
"""

import os
import pkgutil
import sys
import traceback
from importlib import import_module

import click

from ltr_assets.errors import LtrError, message_of
from ltr_assets.redaction import without_secrets

# A trailing underscore lets a module be named after a keyword, as `import_` is.
_MODULES = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{_MODULES[cmd_name]}").command if cmd_name in _MODULES else None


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
        hint = "" if isinstance(error, LtrError | OSError) else " (set LTR_DEBUG=1 for the traceback)"
        if os.environ.get("LTR_DEBUG"):
            click.echo(without_secrets(traceback.format_exc()), err=True)
        else:
            click.echo(f"Error: {message_of(error)}{hint}", err=True)
        code = error.exit_code if isinstance(error, LtrError) else LtrError.exit_code
    sys.exit(code)
