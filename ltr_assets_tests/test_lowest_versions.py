"""Every lower bound in pyproject.toml is a version that works."""

import importlib.metadata
import json
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from ltr_assets_tests.test_install import CHECKOUT, succeed
from ltr_assets_tests.ui.session import dagster_runs, running_ui

DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
# Quick tests that between them call every library.
SAMPLE = ["sources/test_values.py", "sources/test_spellings.py", "tracking/test_webhook.py"]
SAMPLE += ["index/test_vectors.py", "index/test_postings.py", "learners/test_search.py"]
SAMPLE += ["serving/test_routes.py"]


def test_serving_asks_for_the_same_bounds():
    lines = (CHECKOUT / "requirements-serving.txt").read_text().splitlines()
    serving = {Requirement(text) for line in lines if (text := line.partition("#")[0].strip())}
    assert serving <= set(map(Requirement, DEPENDENCIES))


@pytest.fixture
def lowest():
    """The programs of an environment with the lowest version of each direct dependency."""
    with tempfile.TemporaryDirectory() as folder:
        uv, pins, python = [sys.executable, "-m", "uv"], Path(folder, "pins.txt"), Path(folder, "bin", "python")
        succeed(*uv, "venv", "--python", sys.executable, folder)
        # torch is no direct dependency and takes gigabytes, so pip installs the tested one, from its own cache.
        torch = f"torch=={importlib.metadata.version('torch').partition('+')[0]}"
        succeed(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", torch)
        Path(folder, "without.txt").write_text("torch; sys_platform == 'never'\n")
        resolve = ["--python", python, "--overrides", Path(folder, "without.txt")]
        lowest_direct = ["--upgrade", "--resolution", "lowest-direct"]  # --upgrade replaces what came with torch
        succeed(*uv, "pip", "install", *resolve, *lowest_direct, "--editable", f"{CHECKOUT}[xgboost]")
        pins.write_text(succeed(*uv, "pip", "freeze", "--python", python, "--exclude-editable"))
        tools = ["pytest", "hypothesis", "httpx", "ir_measures", "openpyxl", "playwright", "psutil"]
        succeed(*uv, "pip", "install", *resolve, "--constraints", pins, *tools)
        yield python.parent


@pytest.mark.slow
def test_the_lowest_versions_train_export_and_serve(lowest, home, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))  # so that the encoder is exported anew
    outcome = json.loads(succeed(lowest / "ltr", "run", "--json", cwd=home))
    assert outcome["status"] == "promoted" and outcome["encoder"].startswith("ONNX Runtime int8")
    assert json.loads(succeed(lowest / "ltr", "rank", "garden", "--json", cwd=home))["results"]
    with running_ui([lowest / "ltr"], cwd=home) as ui:
        assert [run["status"] for run in dagster_runs(ui.dagster)] == ["SUCCESS"]
    succeed(lowest / "pytest", "-q", *(f"ltr_assets_tests/{path}" for path in SAMPLE), cwd=CHECKOUT)
