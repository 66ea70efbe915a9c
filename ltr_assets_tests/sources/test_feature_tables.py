import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from ltr_assets.sources.writers import write_letor
from ltr_assets_tests.sources.conftest import messages, rows

TABLE = """query_id,doc_id,relevance,bm25_score,cosine_sim,body,brand,rank
2,a,1,3.5,0.25,1,x,2
10,b,0,1,,2,y,1
2,c,2,0,0.5,3,x,1
"""


def test_a_table_of_numbers_keeps_the_users_names(files):
    corpus = files.read({"export.csv": TABLE})
    assert list(corpus.features) == ["query_id", "doc_id", "engine_score", "bm25_score", "cosine_sim", "body"]
    assert (corpus.features.dtypes[3:] == np.float32).all() and np.isnan(corpus.features["cosine_sim"][1])
    assert rows(corpus.queries) == [("2", "2"), ("10", "10")]
    assert list(corpus.documents) == ["doc_id"] and corpus.candidates is None
    assert "columns hold text or ids, and are not used: brand" in messages(corpus)


def test_features_and_judgments_may_be_apart(files):
    corpus = files.read({"features.csv": "qid,docid,f\n1,a,2\n1,b,3\n", "qrels.txt": "1 0 b 2\n"})
    assert rows(corpus.features) == [("1", "a", 2), ("1", "b", 3)] and rows(corpus.judgments) == [("1", "b", 2)]


def test_a_pair_may_repeat_only_with_the_same_features(files):
    assert files.read({"t.csv": TABLE + "2,a,2,3.5,0.25,1,x,2\n"}).judgments["relevance"].tolist() == [1.5, 0, 2]
    assert "line 5" in files.refusal({"t.csv": TABLE + "2,a,1,9,0.25,1,x,2\n"})


def test_ids_come_from_features_whatever_the_order_of_rows_and_columns(files):
    table = pd.DataFrame({"qid": [1, 1, 1, 2], "label": [2, 0, 1, 1], "a": [1, 1, 2, 3], "b": [5, 5, 6, 7]})
    one = files.read({"t.csv": table.to_csv(index=False)}).judgments
    other = files.read({"t.csv": table.iloc[::-1, ::-1].to_csv(index=False)}).judgments
    assert sorted(rows(one)) == sorted(rows(other)) and one["doc_id"].is_unique
    assert one["doc_id"][1] > one["doc_id"][0], "a tie between equal rows goes to the worse one"


def test_letor_parts_follow_the_fold(files):
    parts = {f"S{n}.txt": f"1 qid:{n} {n}:0.5 #docid = D{n} inc = 1\n" for n in range(1, 6)}
    corpus = files.read(parts)
    assert corpus.queries["split"].tolist() == ["train", "train", "train", "validation", "test"]
    assert corpus.features.iloc[:, 2:].to_numpy().tolist() == (np.eye(5) / 2).tolist()
    assert corpus.features["doc_id"].tolist() == ["D1", "D2", "D3", "D4", "D5"]
    second = files.read(parts, data={"fold": 2})
    assert second.queries["split"].tolist() == ["test", "train", "train", "train", "validation"]


def test_lightgbm_groups(files):
    layout = {"rank.train": "1 1:1\n0 2:1\n2 1:3\n", "rank.train.query": "2\n1\n"}
    assert files.read(layout).features["query_id"].tolist() == ["rank.train-1", "rank.train-1", "rank.train-2"]
    assert "adds up to 4 rows" in files.refusal(layout | {"rank.train.query": "2\n2\n"})
    assert "line 2: 'x'" in files.refusal(layout | {"rank.train.query": "2\nx\n"})
    assert "rank.train.query" in files.refusal(layout | {"rank.train.query": None})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1 qid:1 1:0,5", "'1:0,5' is not a feature"),
        ("1 qid:1 1:2 7", "'7' is not a feature"),
        ("1 qid:1 -1:2", "'-1:2' is not a feature"),
        ("1 qid:1 2:1 1:1 2:3", "feature 2 is given twice"),
        ("1 1:2", "has no qid"),
        ("1", "has no qid"),
        ("x qid:1 1:2", "not a number"),
        ("1 qid:1 1:inf", "too large"),
        ("1 qid:1 99999999:1", "past the limit"),
    ],
)
def test_a_broken_letor_line_is_named(files, line, expected):
    message = files.refusal({"train.txt": f"# made by hand\n1 qid:1 1:1\n{line}\n"})
    assert "train.txt, line 3" in message and expected in message


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(matrix=arrays(np.float32, (4, 3), elements=st.floats(-1e6, 1e6, width=32) | st.just(0)))
def test_letor_agrees_with_scikit_learn(files, matrix):
    matrix[0] = 1
    dump_svmlight_file(matrix, [1, 0, 2, 0], file := io.BytesIO(), query_id=[1, 1, 2, 2], zero_based=False)
    assert (files.read({"all.svm": file.getvalue()}).features.iloc[:, 2:].to_numpy() == matrix).all()


def write_csv(table, features, path):
    table.to_csv(path, index=False)


@pytest.mark.parametrize(("write", "name"), [(write_csv, "train.csv"), (write_letor, "train.txt")])
def test_written_tables_read_back(files, tmp_path, write, name):
    table = pd.DataFrame({"query_id": ["a b", "c", "a b"], "doc_id": ["007", "x", "y"], "relevance": [2.33, 1, 0]})
    table = table.assign(bm25=np.float32([1 / 3, np.nan, 1e-9]), recency=np.float32([0, 1, 2]))
    write(table, ["bm25", "recency"], tmp_path / name)
    corpus = files.read({name: (tmp_path / name).read_bytes()})
    found = corpus.features.merge(corpus.judgments).sort_values("doc_id", ignore_index=True)
    pd.testing.assert_frame_equal(found[table.columns[1:]], table.iloc[:, 1:])
    assert found["query_id"][0] == found["query_id"][2] != found["query_id"][1]
    if write is write_letor:
        assert load_svmlight_file(str(tmp_path / name), query_id=True)[2].tolist() == [1, 1, 2]
