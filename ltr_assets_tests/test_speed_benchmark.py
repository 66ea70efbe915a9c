import click
import pytest

from benchmarks.speed import generated
from benchmarks.speed.harness import python
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets_tests.support import build_of


def test_the_generated_collection_is_valid_and_can_be_learned(tmp_path, monkeypatch):
    monkeypatch.setattr(generated, "DOCUMENTS", 4000)
    monkeypatch.setattr(generated, "QUERIES", 300)
    facts = build_of(generated.write_collection(tmp_path / "generated", 1)).result(evaluation_report).shown()
    assert facts["encoder"] == "supplied vectors"
    assert 0.1 < facts["baseline_ndcg"] < facts["model_ndcg"] < 1


def test_a_timed_process_counts_its_childs_memory_and_may_not_fail():
    child = "import time; held = b'x' * 200_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}]); print(7)"
    finished = python("-c", parent, watch_memory=True)
    assert finished.result == 7
    assert 2e8 < finished.peak_bytes < 3e8
    with pytest.raises(click.ClickException, match="gave 1:\nbroken"):
        python("-c", "raise SystemExit('broken')")
