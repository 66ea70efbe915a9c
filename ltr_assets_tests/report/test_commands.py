import json
import shutil
import webbrowser

import pytest
from click.testing import CliRunner

from ltr_assets import run
from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets_tests.report.conftest import feature_rows
from ltr_assets_tests.report.test_page import visit
from ltr_assets_tests.support import LENIENT, write_dataset


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """The second has a better feature, one validation query regraded, and another moved to training."""
    root, rows = tmp_path_factory.mktemp("runs"), feature_rows()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(root))
        first = run(write_dataset(root / "shop", features=rows.drop(columns="quality")), LENIENT)
        rows.loc[rows["query_id"].eq("q020").idxmax(), "relevance"] = 3
        rows.loc[rows["query_id"] == "q021", "split"] = "train"
        return root, first, run(write_dataset(root / "shop", features=rows), LENIENT)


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
    root, first, second = two_runs
    latest = second["paths"]["report"].replace(str(root), str(home))
    assert output("report").strip() == latest
    assert output("report", "shop", "--no-open").strip() == latest
    assert opened == [f"file://{latest}"]
    for reference in ("previous", first["run_id"][:8], first["mlflow_run_id"]):
        content = json.loads(output("report", "--run", reference, "--json"))
        assert content["summary"]["comparison"]["model"] == first["model_ndcg"]


def test_compare_uses_validation_queries_whose_judgments_are_the_same(two_runs, opened):
    content = json.loads(output("compare", two_runs[1]["mlflow_run_id"][:10], "latest", "--json"))
    assert content["split"] == "validation"
    assert sorted(content["queries"]["query_id"]) == [f"q{n:03}" for n in range(22, 30)]
    assert content["left_out"] == {"in_one_run_only": 1, "changed": 1}
    assert content["comparison"]["gain_interval"][0] > 0
    assert opened == []


def test_compare_on_test_gives_each_runs_own_figure(two_runs, opened):
    _, first, second = two_runs
    result = json.loads(output("compare", "--split", "test", "--json"))["comparison"]
    assert (result["baseline"], result["model"]) == pytest.approx((first["model_ndcg"], second["model_ndcg"]))
    assert "Tune on validation" in output("compare", "--split", "test")


def test_the_comparison_page(opened, page):
    assert "Left out: 1 in this split" in output("compare", "previous", "latest")
    assert "Run B ranks better than run A" in visit(page, opened[0])
    output("compare", "latest", "latest")
    assert "cannot tell the two runs apart" in visit(page, opened[1])


def test_an_unknown_id_lists_the_runs(two_runs, opened):
    with pytest.raises(InputError, match="No run's id starts with 'xyz', or that run was pruned") as error:
        output("compare", "xyz", "latest")
    assert all(outcome["run_id"][:8] in str(error.value) for outcome in two_runs[1:])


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
