import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from ltr_assets import LtrError, run
from ltr_assets.pipeline.features import feature_tables
from ltr_assets.pipeline.head_start import HeadStart
from ltr_assets.pipeline.progress import Progress, Stoppable
from ltr_assets_tests.operations import mlflow_runs, small_dataset
from ltr_assets_tests.pipeline.small_shop import write_small_shop
from ltr_assets_tests.support import build_of

FIRST_STAGE = """
import os, sys
from ltr_assets import run
from ltr_assets.pipeline.progress import Progress

class Looks(Progress):
    def stage(self, name):
        print(name, sorted({"dagster", "mlflow"} & sys.modules.keys()), flush=True)
        os._exit(0)

run(sys.argv[1], progress=Looks())
"""


class Counts(Progress):
    def __init__(self):
        self.begun = []

    def stage(self, name):
        self.begun.append(name)


def test_the_work_begins_before_dagster_and_mlflow_are_imported(tmp_path):
    command = [sys.executable, "-c", FIRST_STAGE, small_dataset(tmp_path / "shop")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "raw_corpus []\n"


def test_a_stage_that_fails_early_is_not_redone_and_fails_the_run(tmp_path):
    folder, progress = write_small_shop(tmp_path / "shop"), Counts()
    (folder / "mine.py").write_text("def broken(query, documents):\n    return 1 / 0\n")
    with pytest.raises(LtrError, match="'broken' failed"):
        run(folder, {"features": {"custom": ["mine.py:broken"]}}, progress=progress)
    assert "feature_tables" in progress.begun and len(set(progress.begun)) == len(progress.begun)
    assert [one.info.status for one in mlflow_runs("shop")] == ["FAILED"]


def test_no_stage_begins_after_a_stop(tmp_path):
    build, head_start, progress = build_of(small_dataset(tmp_path / "shop")), HeadStart(), Counts()
    build.progress = Stoppable(progress, head_start.raise_if_stopped)
    head_start.stop()
    head_start.begin(build)
    with pytest.raises(CancelledError):
        head_start.wait_for(feature_tables)
    head_start.stop()
    assert not progress.begun and "feature_tables" not in [thread.name for thread in threading.enumerate()]
