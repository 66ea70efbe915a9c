import json

import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr as commands
from ltr_assets.errors import InputError
from ltr_assets_tests.bundles import scores_of, table_model, text_model, trained, vector_model
from ltr_assets_tests.support import imported_by, ltr


def rank(model, *arguments):
    words = ["rank", "--dataset", model.folder, *arguments]
    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


def rankings(model, *arguments):
    listed = json.loads(rank(model, "--json", *arguments).stdout)["rankings"]
    return {ranking["query_id"]: scores_of(ranking["results"]) for ranking in listed}


def evaluated(model):
    return {query["query_id"]: scores for query, scores in model.expected()}


def test_one_query_in_a_process_that_imports_nothing_heavy():
    model = text_model()
    arguments = ("rank", "tent", "--dataset", model.folder, "--json")
    expected = {"query": "tent", "results": model.ranker.rank_query("tent"), "model_version": model.ranker.bundle.id}
    assert json.loads(ltr(*arguments).stdout) == expected
    imported = imported_by("-m", "ltr_assets", *arguments)
    assert "lightgbm.basic" in imported
    assert not imported & {"sklearn.base", "scipy.stats", "torch", "dagster", "mlflow", "fastapi"}


def test_explain_shows_reasons_and_a_title_as_text():
    shown = rank(text_model(), "kayak", "--candidate", "d0400", "--explain").stdout
    name, share = next(iter(text_model().ranker.explain("kayak", ["d0400"])[0].contributions.items()))
    assert "<script>alert(1)</script>" in shown
    assert "[red]kayak[/red]" in shown
    assert "\x1b" not in shown
    assert any(f"{share:+.4f}" in line and name in line for line in shown.splitlines())


def test_a_file_of_queries():
    model = text_model()
    assert rankings(model, "--queries", model.source / "queries.csv", "-k", 999).items() >= evaluated(model).items()


def test_files_of_queries_with_vectors_and_of_candidates():
    model = vector_model()
    files = ("--queries", model.source / "queries.csv", "--candidates", model.source / "candidates.csv")
    assert rankings(model, *files).items() >= evaluated(model).items()


def test_a_file_of_feature_rows():
    model = table_model()
    assert rankings(model, "--candidates", model.source / "features.csv").items() >= evaluated(model).items()
    assert "q99" in rank(model, "--candidates", model.source / "features.csv", "-k", 1).stdout


def test_a_file_of_new_documents(tmp_path):
    documents = [{"sku": "007", "title": "Cleaning your tent"}, {"sku": "7", "title": "Piano"}]
    pd.DataFrame(documents).to_csv(tmp_path / "new.csv", index=False)
    answer = json.loads(rank(text_model(), "tent", "--candidates", tmp_path / "new.csv", "--json").stdout)
    assert answer["results"] == text_model().ranker.rank_query("tent", documents)
    assert scores_of(answer["results"]).keys() == {"007", "7"}


@pytest.mark.parametrize("name", ["some.jsonl", "some.csv"])
def test_a_row_with_an_id_alone_keeps_its_stored_document(tmp_path, name):
    documents = [{"doc_id": "d0001"}, {"doc_id": "new", "title": "Ferry"}, {"doc_id": "d0002", "in_stock": "no"}]
    lines = "\n".join(map(json.dumps, documents))
    (tmp_path / name).write_text(lines if name.endswith("l") else pd.DataFrame(documents).to_csv(index=False))
    answer = json.loads(rank(text_model(), "tent", "--candidates", tmp_path / name, "--json").stdout)
    assert answer["results"] == text_model().ranker.rank_query("tent", documents)


@pytest.mark.parametrize("settings", [{"decimal": ","}, {}])
def test_a_cell_is_ranked_as_it_was_trained(tmp_path, settings):
    prices, days = ["2.900", "3,5", "on request", *["1.100,5"] * 9], ["9999-12-31", "13.02.2024", "01.02.2024"] * 4
    lines = [f"q{q};d{d};{int(d == q % 7)};{prices[d]};{days[d]}" for q in range(40) for d in range(12)]
    (source := tmp_path / "shop").mkdir()
    (source / "features.csv").write_text("\n".join(["query_id;doc_id;relevance;price;listed", *lines]))
    model = trained(source, data=settings)
    answer = json.loads(rank(model, "--candidates", source / "features.csv", "--explain", "--json").stdout)
    read = {result["doc_id"]: result["features"] for result in answer["rankings"][0]["results"]}
    assert [read[name]["price"] for name in ("d0", "d1", "d2")] == [2900, 3.5, None]
    assert [read[name]["listed"] for name in ("d0", "d1", "d2")] == [None, 19766, 19754]


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "asked.csv").write_text("query,date\ntent,2024-01-01\nkayak,soon\n")
    with pytest.raises(InputError, match=r"asked\.csv, line 3: .*'soon'"):
        rank(text_model(), "--queries", tmp_path / "asked.csv")
    with pytest.raises(InputError, match="no column 'query'"):
        rank(text_model(), "--queries", table_model().source / "features.csv")
    assert rank(text_model()).exit_code == 2
