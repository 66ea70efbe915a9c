import json
import re
import shutil
import webbrowser

import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets import Ranker, run
from ltr_assets import ndcg as mean_ndcg
from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets.report.run_page import refresh_pages
from ltr_assets.store.datasets import find_dataset
from ltr_assets.store.versions import roll_back
from ltr_assets_tests.operations import mlflow_runs
from ltr_assets_tests.report.conftest import feature_rows
from ltr_assets_tests.report.test_page import visit
from ltr_assets_tests.support import LENIENT, write_dataset


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """The second has a better feature. One validation query is regraded, one is new, and two swap with training."""
    root, rows = tmp_path_factory.mktemp("runs"), feature_rows(80)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(root))
        first = run(write_dataset(root / "shop", features=rows.drop(columns="quality")), LENIENT)
        rows.loc[rows["query_id"].eq("q040").idxmax(), "relevance"] = 3
        rows.loc[rows["query_id"] == "q041", "split"] = "train"
        rows.loc[rows["query_id"] == "q000", "split"] = "validation"
        rows = pd.concat([rows, feature_rows(4, seed=1)[:15].assign(query_id="new", split="validation")])
        own = {"seed": 3, "features": {"trusted": ["quality"]}}
        return root, first, run(write_dataset(root / "shop", features=rows), LENIENT | own), rows


@pytest.fixture
def opened(two_runs, home, monkeypatch):
    """A copy of the two runs' state, and the addresses that the browser is asked for."""
    shutil.copytree(two_runs[0] / "data" / "state", home / "data" / "state")
    urls = []
    monkeypatch.setattr(webbrowser, "open", lambda url: urls.append(url) or True)
    return urls


def output(*arguments):
    return CliRunner().invoke(ltr, arguments, catch_exceptions=False).stdout


def test_report_opens_the_latest_or_a_named_run(two_runs, opened, home):
    root, first, second, _ = two_runs
    latest = second["paths"]["report"].replace(str(root), str(home))
    assert output("report").strip() == latest
    assert output("report", "shop", "--no-open").strip() == latest
    assert opened == [f"file://{latest}"]
    for reference in ("previous", first["run_id"][:8], first["mlflow_run_id"]):
        content = json.loads(output("report", "--run", reference, "--json"))
        assert content["summary"]["comparison"]["model"] == first["model_ndcg"]


def test_compare_scores_both_models_on_the_newer_judgments(two_runs, opened):
    content = json.loads(output("compare", two_runs[1]["mlflow_run_id"][:10], "latest", "--json"))
    assert content["split"] == "validation"
    assert sorted(content["queries"]["query_id"]) == ["new", "q040", *(f"q{n:03}" for n in range(42, 60))]
    assert content["left_out"] == {"in_the_older_run_only": 1, "learned_by_the_older": 1, "not_ranked_by_the_older": 0}
    assert content["comparison"]["gain_interval"][0] > 0
    assert opened == []

    rows, ndcg = two_runs[3], dict(zip(content["queries"]["query_id"], content["queries"]["baseline"], strict=True))
    older = Ranker.load(two_runs[1]["paths"]["model"])
    for query_id in ("new", "q040"):
        one = rows[rows["query_id"] == query_id]
        assert ndcg[query_id] == pytest.approx(mean_ndcg(one.assign(score=older.score_rows(one)), one), abs=1e-4)
    turned = json.loads(output("compare", "latest", "previous", "--json"))["comparison"]
    assert (turned["model"], turned["queries"]) == (pytest.approx(content["comparison"]["baseline"]), 20)


def test_compare_takes_versions_and_mlflows_names_and_shows_what_differs(two_runs, opened):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(two_runs[0]))
        names = [one.info.run_name for one in mlflow_runs("shop")]
    assert names[0].startswith("replaced v1: ") and names[1].startswith("promoted v2: seed=3 ")
    for references in (["1", "2"], ["shop", "v1", "v2"], names):
        content = json.loads(output("compare", *references, "--json"))
        assert [one["run_id"] for one in content["runs"].values()] == [one["run_id"] for one in two_runs[1:3]]
    assert set(content["settings"]) == {"seed", "features.trusted"}
    assert re.search(r"seed +0 +3", output("compare", "1", "2"))
    with pytest.raises(InputError, match="There is no version 7"):
        output("compare", "1", "7")


def test_the_report_names_its_run_and_follows_the_live_pointer(two_runs, opened, page):
    def heading(*arguments):
        visit(page, f"file://{output('report', '--no-open', *arguments).strip()}")
        return page.inner_text(".eyebrow .badge"), page.inner_text(".eyebrow > :last-child")

    assert heading() == ("Passed", "Version 2 is live")
    assert all(said in page.inner_text("#run") for said in ("promoted v2: ", "seed = 3", two_runs[2]["run_id"][:8]))
    links = " ".join(link.get_attribute("href") for link in page.locator("#run a").all())
    assert f"/runs/{two_runs[2]['run_id']}" in links and f"/runs/{two_runs[2]['mlflow_run_id']}?" in links
    roll_back(find_dataset("shop"))
    refresh_pages(find_dataset("shop"))
    assert heading() == ("Held by a pin", "Version 2 passed the gate, but a rollback pinned version 1")
    assert heading("--run", "1") == ("Passed", "Version 1 is live")


def test_compare_on_test_gives_each_runs_own_figure(two_runs, opened):
    _, first, second, _ = two_runs
    result = json.loads(output("compare", "--split", "test", "--json"))["comparison"]
    assert (result["baseline"], result["model"]) == pytest.approx((first["model_ndcg"], second["model_ndcg"]))
    assert "Tune on validation" in output("compare", "--split", "test")


def test_the_comparison_page(opened, page):
    assert "Left out: 1 in this split" in output("compare", "previous", "latest")
    assert "Run B ranks better than run A" in visit(page, opened[0])
    output("compare", "latest", "latest")
    assert "cannot tell the two runs apart" in visit(page, opened[1])


def test_an_unknown_id_lists_the_runs(two_runs, opened):
    with pytest.raises(InputError, match=r"No run is named 'xyz'.* or that run was pruned") as error:
        output("compare", "shop", "xyz", "latest")
    assert all(outcome["run_id"][:8] in str(error.value) for outcome in two_runs[1:3])


def test_a_pruned_run_says_so(two_runs, opened, home):
    shutil.rmtree(home / "data" / "state" / "shop" / "raw_corpus")
    with pytest.raises(InputError, match=f"run {two_runs[1]['run_id'][:8]} were pruned"):
        output("compare")


def test_with_no_runs_the_remedy_is_named():
    with pytest.raises(InputError, match="ltr run"):
        output("report")


def test_compare_says_when_the_candidates_differ(tmp_path, opened):
    def note_after(rows, seed):
        run(write_dataset(tmp_path / "other", features=rows), {"seed": seed})
        return json.loads(output("compare", "--dataset", "other", "--json"))["data_note"]

    rows = feature_rows(40)
    run(write_dataset(tmp_path / "other", features=rows))
    assert note_after(rows[::-1], 1) is None
    assert "different documents or candidates" in note_after(rows.iloc[1:], 1)
