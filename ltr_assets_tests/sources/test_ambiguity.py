"""Files that could be read in two ways get the right one, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.inputs import input_files
from ltr_assets_tests.sources.conftest import SHOP, messages


def products(label):
    """30 products under three queries each, with their own stars."""
    rows = [(f"query {q}", f"d{d}", q + d, 1 + d % 5, (q + d) % 2) for q in range(3) for d in range(30)]
    return pd.DataFrame(rows, columns=["query", "doc_id", "bm25", "rating", label])


@pytest.mark.parametrize("name", ["features.csv", "export.csv"])
@pytest.mark.parametrize("label", ["relevance_label", "judgment", "label"])
def test_stars_are_a_feature_beside_a_grade(files, name, label):
    corpus = files.read({name: products(label).to_csv(index=False)})
    assert set(corpus.judgments["relevance"]) == {0, 1}
    assert set(corpus.features["rating"]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(("name", "more"), [("features.csv", {}), ("export.csv", {}), ("export.csv", {"title": "a b"})])
def test_stars_are_not_taken_for_a_grade_of_an_unknown_name(files, name, more):
    table = {name: products("target").assign(**more).to_csv(index=False)}
    assert "[data.columns]" in files.refusal(table)
    for column, grades in (("target", {0, 1}), ("rating", {1, 2, 3, 4, 5})):
        assert set(files.read(table, data={"columns": {"relevance": column}}).judgments["relevance"]) == grades


def results(**columns):
    """30 results, each under one query alone."""
    rows = [(f"query {d % 3}", f"d{d}", f"item number {d}") for d in range(30)]
    return pd.DataFrame(rows, columns=["query", "doc_id", "title"]).assign(**columns)


@pytest.mark.parametrize("doubtful", [{"rating": [1, 2, 3, 4, 5] * 6}, {"Score": [d / 7 for d in range(30)]}])
@pytest.mark.parametrize("verdicts", [["0", "1"], ["Irrelevant", "Exact"]])
def test_a_doubtful_name_does_not_win_over_a_column_that_looks_like_grades(files, doubtful, verdicts):
    table = {"export.csv": results(**doubtful, verdict=verdicts * 15).to_csv(index=False)}
    assert "stands beside 'verdict'" in files.refusal(table)
    named = {"columns": {"relevance": "verdict"}, "grades": {"Irrelevant": 0, "Exact": 1}}
    assert set(files.read(table, data=named).judgments["relevance"]) == {0, 1}


def test_a_rating_is_the_grade_where_nothing_else_could_be(files):
    alone = results(rating=[0, 3] * 15, price=range(30), locale=[1, 2, 3] * 10, colour=["red", "blue"] * 15)
    by_query = products("rating of the judge").rename(columns={"rating": "size", "rating of the judge": "rating"})
    for table, grades in ((alone, {0, 3}), (by_query.assign(title="a b").drop(columns="bm25"), {0, 1})):
        assert set(files.read({"export.csv": table.to_csv(index=False)}).judgments["relevance"]) == grades


def test_a_column_that_cannot_be_used_is_named(files):
    lines = [f'{{"id": "d{n}", "title": "sofa", "offers": [{{"price": {n}}}]}}' for n in (1, 2, 3)]
    corpus = files.shop({"documents.csv": None, "documents.jsonl": "\n".join(lines)})
    assert "are not used: offers" in messages(corpus)


def test_stars_stay_a_feature_where_the_grades_have_a_file_of_their_own(files):
    table = products("rating of the judge")
    judgments = table[["query", "doc_id"]].assign(rating=table.pop("rating of the judge"))
    corpus = files.read({"features.csv": table.to_csv(index=False), "judgments.csv": judgments.to_csv(index=False)})
    assert "rating" in corpus.features and set(corpus.judgments["relevance"]) == {0, 1}


def test_a_table_on_two_sheets_is_refused_with_their_names(files):
    judgments, file = pd.read_csv(io.StringIO(SHOP["judgments.csv"])), io.BytesIO()
    with pd.ExcelWriter(file) as book:
        for name, part in (("March", judgments[:2]), ("April", judgments[2:])):
            part.to_excel(book, sheet_name=name, index=False)
    assert "'March' and 'April'" in files.shop_refusal({"judgments.csv": None, "judgments.xlsx": file.getvalue()})


def test_symbols_tell_the_queries_of_a_click_log_apart(files):
    texts = ["C++ book", "c++  Book!", "C# book"]
    log = "query,doc_id,position,clicked\n" + "".join(f"{text},d1,1,1\n{text},d2,2,0\n" for text in texts * 5)
    log += "".join(f"{text},d1,1,1\n" for text in ("sofa", "lamp", "rug"))
    corpus = files.read({"documents.csv": SHOP["documents.csv"], "clicks.csv": log})
    assert {text for text in corpus.queries["query"] if "ook" in text} == {"C++ book", "C# book"}


def test_a_folder_of_parquet_parts_is_one_table_with_its_partition_column(files):
    folder = files.write(SHOP | {"documents.csv": None})
    documents = pd.read_csv(io.StringIO(SHOP["documents.csv"])).assign(room=["hall", "den", "hall"], tags=[[1, 2]] * 3)
    documents.to_parquet(folder / "documents.parquet", partition_cols=["room"])
    (folder / "documents.parquet" / "_SUCCESS").touch()
    corpus = read_corpus(folder, Settings())
    assert corpus.documents.set_index("doc_id")["room"].to_dict() == {"d1": "hall", "d2": "den", "d3": "hall"}
    assert "tags holds lists of numbers" in messages(corpus)
    assert sum(path.suffix == ".parquet" and path.is_file() for path in input_files(folder, Settings())) == 2


def test_vectors_out_of_step_with_their_table_are_refused(files):
    vectors, file = np.random.default_rng(0).normal(size=(200, 8)), io.BytesIO()
    np.save(file, vectors)
    pairs = pd.DataFrame({"query_id": range(200), "doc_id": range(200), "query": "a", "title": "b", "relevance": 1})

    def warnings(documents):
        tables = {
            "documents.csv": documents[["doc_id", "title"]],
            "queries.csv": pairs[["query_id", "query"]],
            "judgments.csv": pairs[["query_id", "doc_id", "relevance"]],
        }
        arrays = dict.fromkeys(["document_vectors.npy", "query_vectors.npy"], file.getvalue())
        return messages(files.read({name: table.to_csv(index=False) for name, table in tables.items()} | arrays))

    assert "vector" not in warnings(pairs)
    with pytest.raises(InputError, match="do not belong"):
        warnings(pairs[::-1])


def test_position_is_the_engines_order_in_a_feature_table(files):
    table = products("label").assign(Position=list(range(1, 31)) * 3)
    features = files.read({"features.csv": table.to_csv(index=False)}).features
    assert features["engine_score"].tolist() == (-table["Position"]).tolist()
