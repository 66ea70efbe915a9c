"""The package as users get it: in a new environment, far from the checkout."""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from ltr_assets_tests.ui.session import dagster_groups, dagster_runs, running_ui

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[1]


def succeed(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def environment():
    """Shared, so that the dependencies are installed once. It takes gigabytes, so it is not kept."""
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        yield Path(folder) / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_in_an_empty_folder(source, environment, tmp_path, home, monkeypatch):
    for name in ("PYTHONPATH", "LTR_HOME"):
        monkeypatch.delenv(name, raising=False)
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        succeed(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    succeed(environment / "pip", "uninstall", "--yes", "ltr-assets")
    succeed(environment / "pip", "install", "--no-compile", "-c", CHECKOUT / "constraints.txt", package)
    imported = succeed(environment / "python", "-c", "import ltr_assets; print(ltr_assets.__file__)", cwd=home)
    assert Path(imported.strip()).is_relative_to(environment.parent)

    outcome = json.loads(succeed(environment / "ltr", "run", "--json", cwd=home))
    assert outcome["status"] == "promoted"
    assert Path(outcome["paths"]["report"]).is_relative_to(home)
    assert json.loads(succeed(environment / "ltr", "rank", "garden", "--json", cwd=home))
    with running_ui([environment / "ltr"], cwd=home) as ui:
        assert dagster_groups(ui.dagster) == {"synthetic"}
        assert [run["status"] for run in dagster_runs(ui.dagster)] == ["SUCCESS"]
