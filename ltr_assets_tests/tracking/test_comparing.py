"""Three variants, one of them linear, as MLflow shows them."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker, ndcg, run
from ltr_assets.cli import ltr
from ltr_assets.tracking.location import database, tracking_uri
from ltr_assets.ui.servers import run_tables
from ltr_assets_tests.browser import free_port, server
from ltr_assets_tests.operations import champion, feature_rows, mlflow_client, mlflow_runs, small_dataset

VARIANTS = [{"model": {"decreasing": ["a"]}, "folds": 2}, {}, {"model": {"learner": "linear"}}]
TOML = "[gate]\nmin_gain = -1.0\nrequire_significance = false\n"


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    root = tmp_path_factory.mktemp("variants")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(root))
        for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
            patch.delenv(name, raising=False)
        folder = small_dataset(root / "shop", TOML)
        return SimpleNamespace(root=root, folder=folder, outcomes=[run(folder, one) for one in VARIANTS])


@pytest.fixture(autouse=True)
def home(variants, monkeypatch):
    monkeypatch.setenv("LTR_HOME", str(variants.root))
    for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)


def command(*words):
    assert CliRunner().invoke(ltr, words, catch_exceptions=False).exit_code == 0


def test_every_learner_has_the_real_validation_ndcg_and_a_name_that_says_what_differs(variants):
    runs, rows = mlflow_runs("shop"), feature_rows()
    for tracked, outcome in zip(runs, variants.outcomes, strict=True):
        scores = pd.read_parquet(Path(outcome["paths"]["report"]).with_name("validation_scores.parquet"))
        judged = rows[rows["query_id"].isin(scores["query_id"])]
        model, baseline = (ndcg(scores, judged, score=name) for name in ("model", "baseline"))
        metrics = tracked.data.metrics
        assert (metrics["validation_ndcg_at_10"], metrics["validation_gain"]) == pytest.approx(
            (model, model / baseline - 1)
        )
        assert len([name for name in metrics if "/" not in name]) <= 13
        assert tracked.inputs.dataset_inputs[0].dataset.name == "shop"
    assert f"/experiments/{runs[0].info.experiment_id}/runs?workflowType=machine_learning" in run_tables()["shop"]
    assert runs[0].data.metrics["cross_validated_gain"] == variants.outcomes[0]["cross_validation"]["gain"]
    names = [one.info.run_name.partition(" min_gain")[0] for one in runs]
    assert names == ['replaced v1: folds=2 decreasing=["a"]', "replaced v2:", "promoted v3: learner=linear"]


def test_tags_and_reports_follow_a_rollback_and_a_list_changes_nothing(variants):
    def outcomes():
        return [one.data.tags["outcome"] for one in mlflow_runs("shop")]

    command("rollback")
    assert outcomes() == ["replaced", "promoted", "rolled_back"]
    assert champion("shop").tags["outcome"] == "promoted"
    last = mlflow_runs("shop")[-1]
    assert (
        last.info.run_name.startswith("rolled_back v3") and "since rolled back" in last.data.tags["mlflow.note.content"]
    )
    assert "Held by a pin" in Path(last.info.artifact_uri.removeprefix("file://"), "report/report.html").read_text()
    mlflow_client().delete_registered_model_alias("shop", "champion")
    before = database().read_bytes()
    command("models")
    assert database().read_bytes() == before
    command("promote")
    assert outcomes() == ["replaced", "replaced", "promoted"] and champion("shop").run_id == last.info.run_id


@pytest.mark.slow
def test_the_run_table_shows_which_is_best_and_what_differs(variants, page, monkeypatch):
    port, runs = free_port(), mlflow_runs("shop")
    for name in ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
    options = ["--port", port, "--workers", "1", "--backend-store-uri", tracking_uri(), "--no-serve-artifacts"]
    options += ["--default-artifact-root", variants.root / "mlruns" / "artifacts"]
    with server([sys.executable, "-m", "mlflow", "server", *options], f"http://127.0.0.1:{port}/health"):
        page.set_default_timeout(120_000)
        page.set_viewport_size({"width": 1900, "height": 900})
        page.goto(run_tables()["shop"].replace(":5000", f":{port}"))
        cells = page.locator('.ag-row [col-id*="validation_ndcg_at_10"]')
        cells.nth(2).wait_for()
        page.screenshot(path=variants.root / "table.png")
        scores = sorted((one.data.metrics["validation_ndcg_at_10"] for one in runs), reverse=True)
        assert [float(text[:5]) for text in cells.all_inner_texts()] == pytest.approx(scores, abs=2e-3)
        assert "decreasing" in page.inner_text('.ag-center-cols-container [row-index="2"]')

        address = f"http://127.0.0.1:{port}/#/experiments/{runs[0].info.experiment_id}/runs/{runs[2].info.run_id}"
        page.goto(f"{address}/artifacts/report/report.html?workflowType=machine_learning")
        frame = page.frame_locator("iframe[sandbox]")
        frame.locator("#run .copy").first.wait_for()
        page.screenshot(path=variants.root / "report.png")
        frame.locator("nav a[href='#queries']").click()
        assert frame.locator("#queries").evaluate("one => one.getBoundingClientRect().top") < 200
        frame.locator("#finder td button").first.click()
        frame.locator("#finder .opened").scroll_into_view_if_needed()
        page.screenshot(path=variants.root / "query.png")
        page.goto(f"{address}/model-metrics?workflowType=machine_learning")
        page.get_by_text("ladder").first.wait_for()
        page.screenshot(path=variants.root / "charts.png")


def test_a_damaged_live_bundle_is_rebuilt_and_a_pruned_version_says_so(variants):
    rows, last = feature_rows(2), variants.outcomes[-1]
    before = Ranker.load("shop").score_rows(rows)
    Path(last["paths"]["model"], "trained_queries.json").write_text("cut")
    again = run(variants.folder, VARIANTS[-1] | {"retraining": {"keep_builds": 1}})
    assert again["status"] == "promoted" and Ranker.load("shop").score_rows(rows) == pytest.approx(before)
    first = mlflow_client().get_model_version("shop", "1")
    assert first.tags["pruned"] == "true" and first.description.startswith("PRUNED")
    assert "pruned" not in champion("shop").tags
