"""torch and faiss bring their own OpenMP, which on macOS is reported to crash beside LightGBM's."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from ltr_assets.cli import ltr
try:
    ltr(["run"])
finally:
    print(sorted({"faiss", "lightgbm", "torch"} & set(sys.modules)))
"""


@pytest.mark.slow
def test_a_first_run_exports_its_encoder_in_another_process(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    # No Mac has a GPU driver's tools, which are the one reason to ask torch for a GPU.
    monkeypatch.setenv("PATH", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, cwd=home)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.splitlines()[-1] == "['lightgbm']" and list((tmp_path / "cache").rglob("model.onnx"))
