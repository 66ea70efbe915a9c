import click
import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets.store.datasets import Dataset

COMMANDS = ["run", "ablate", "validate", "models", "promote", "report", "rollback", "compare", "serve"]
LINES = [f"{name} {{}}" for name in COMMANDS] + ["rollback {} 2", "compare {} ab12 latest", "rank {} tent"]


@pytest.mark.parametrize("line", [*LINES, "export {} --to solr", "dump {} out"])
@pytest.mark.parametrize("form", ["shoq", "--dataset shoq"])
def test_every_command_takes_the_data_set_first_or_as_an_option(line, form, tmp_path):
    Dataset("shop", tmp_path).register()
    arguments = line.format(form).split() + (["--port", "0"] if line.startswith("serve") else [])
    with pytest.raises(InputError, match=r"'shoq'.* Did you mean 'shop'"):
        CliRunner().invoke(ltr, arguments, standalone_mode=False, catch_exceptions=False)


@pytest.mark.parametrize(("line", "message"), [("models a --dataset b", "Both"), ("rank a red sofa", "Quote")])
def test_too_many_arguments(line, message):
    with pytest.raises(click.UsageError, match=message):
        CliRunner().invoke(ltr, line.split(), standalone_mode=False, catch_exceptions=False)
