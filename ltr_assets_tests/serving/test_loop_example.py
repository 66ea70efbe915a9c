import json
import subprocess
import sys
from pathlib import Path

import pytest

from ltr_assets_tests.support import ltr

EXAMPLE = Path(__file__).parents[2] / "examples" / "search_loop.py"


@pytest.mark.slow
def test_six_thousand_searches_raise_the_first_results_grade(real_data, home):
    from mlflow import MlflowClient

    done = subprocess.run([sys.executable, EXAMPLE, real_data / "cs276", home], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    grades = json.loads((home / "grades.json").read_text())
    assert grades["after"]["over searches"] >= 1.3 * grades["before"]["over searches"]

    outcome = json.loads(ltr("experiment", "shop", "--json").stdout)
    assert (outcome["searches"], outcome["winner"]) == (1000, "version 2")
    client = MlflowClient(f"sqlite:///{home / 'mlruns/mlflow.db'}")
    [run] = client.search_runs([client.get_experiment_by_name("shop").experiment_id], "tags.winner = 'version 2'")
    assert run.data.metrics["interleaving/b_share"] == outcome["b_share"]
