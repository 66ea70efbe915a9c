"""A home that release 0.1.0 wrote opens whole, in another folder, through the documented interfaces."""

import json
from pathlib import Path

import mlflow
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker, run
from ltr_assets.cli import ltr
from ltr_assets.index.vectors.cache import VectorCache
from ltr_assets_tests.released import unpack_home


@pytest.fixture
def stored(home):
    return unpack_home(home)


def command(*arguments):
    done = CliRunner().invoke(ltr, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def assert_same_scores(ranker, version):
    for request, scores in zip(version["requests"], version["scores"], strict=True):
        # Release 0.1.0 left a page short when the first round of candidates ran out.
        given = {result.doc_id: result.score for result in ranker.rank_query(**request)[: len(scores)]}
        assert given == pytest.approx(scores, abs=5e-5), request


@pytest.mark.parametrize("name", ["shop", "table"])
def test_the_live_model_gives_the_same_scores(stored, name):
    assert len({score for scores in stored[name][-1]["scores"] for score in scores.values()}) > 10
    assert_same_scores(Ranker.load(name), stored[name][-1])


def test_versions_are_listed_reported_and_compared(stored):
    listed = command("models", "shop", "--json")
    assert listed["live"] == 2
    for shown, version in zip(listed["versions"], stored["shop"], strict=True):
        assert (shown["run_id"], shown["model_ndcg"]) == (version["run_id"], version["model_ndcg"])
        assert_same_scores(Ranker.load(shown["bundle"]), version)
        report = Path(command("report", "--run", version["run_id"], "--no-open").split()[-1])
        assert f"{version['model_ndcg']:.3f}" in report.read_text()
    compared = command("compare", "--dataset", "shop", "--json")
    assert [one["run_id"] for one in compared["runs"].values()] == [one["run_id"] for one in stored["shop"]]
    assert compared["comparison"]["queries"] > 0


def test_it_is_retrained_over_and_rolled_back_to_with_mlflow_whole(stored, home, monkeypatch):
    store = f"sqlite:///{home}/mlruns/mlflow.db"
    client = mlflow.MlflowClient(store)
    first, second = stored["shop"]
    assert client.get_model_version_by_alias("shop", "champion").run_id == second["mlflow_run_id"]

    outcome = run(home / "shop", {"seed": 1})
    assert (outcome["status"], outcome["version"]) == ("promoted", 3)
    assert client.get_model_version_by_alias("shop", "champion").run_id == outcome["mlflow_run_id"]
    assert "gain_over_live" in client.get_run(outcome["mlflow_run_id"]).data.metrics
    assert command("compare", "--dataset", "shop", "--json")["comparison"]["queries"] > 0
    for version in (first, second, *stored["table"]):
        tracked = client.get_run(version["mlflow_run_id"])
        assert (tracked.info.status, tracked.data.metrics["model_ndcg_at_10"]) == ("FINISHED", version["model_ndcg"])
        assert "report/report.html" in [one.path for one in client.list_artifacts(tracked.info.run_id, "report")]

    command("rollback", "1", "--dataset", "shop")
    assert_same_scores(Ranker.load("shop"), first)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    answer = mlflow.pyfunc.load_model("models:/shop@champion").predict(first["requests"][0])
    results = answer["results"][: len(first["scores"][0])]
    assert {one["doc_id"]: one["score"] for one in results} == pytest.approx(first["scores"][0], abs=5e-5)


def test_the_vector_cache_still_answers(stored, home):
    """No documented call reads the cache without a real encoder, so this one test opens it directly."""
    cache = VectorCache(home / "data" / "vectors", "a made-up encoder")
    vectors, encoded = cache.vectors(["café crème"], "query", lambda chunks: pytest.fail("encoded again"))
    assert encoded == 0 and vectors[0] == pytest.approx([0.6, 0.8])
