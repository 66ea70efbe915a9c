"""Data sets as other tools lay them out."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.inputs import input_files
from ltr_assets_tests.sources.conftest import SHOP, messages, rows

FLAT = """query,doc_id,title,grade,price,clicks,comment,asked
sofa,d1,red sofa,2,10,5,perfect,2024-01-01
sofa,d2,blue lamp,0,20,1,wrong,2024-01-01
lamp,d2,blue lamp,3,20,7,perfect,2024-02-01
lamp,d3,rug,1,30,2,poor,2024-02-01
"""


def test_a_flat_file_is_taken_apart(files):
    corpus = read_corpus(files.write({"export.csv": FLAT}) / "export.csv", Settings())
    assert rows(corpus.documents) == [("d1", "red sofa", 10), ("d2", "blue lamp", 20), ("d3", "rug", 30)]
    assert list(corpus.queries) == ["query_id", "query", "asked"]
    assert rows(corpus.candidates) == [("sofa", "d1"), ("sofa", "d2"), ("lamp", "d2"), ("lamp", "d3")]
    assert "columns differ for one document, and are not used: clicks" in messages(corpus)
    assert rows(files.read({"results.csv": FLAT}).judgments) == rows(corpus.judgments)


def test_a_flat_file_with_no_id_filled_in(files):
    assert "line 2: doc_id is empty" in files.refusal({"t.csv": "query,doc_id,title,label,price\nsofa,,red,1,2\n"})


def test_one_query_id_has_one_text(files):
    table = "qid,query,docid,title,label\n1,red sofa,a,x,1\n1,Red Sofa.,b,y,0\n1,,c,z,0\n"
    assert rows(files.read({"t.csv": table}).queries) == [("1", "red sofa")]
    assert "line 5: a query_id has a second text: 'lamp'" in files.refusal({"t.csv": table + "1,lamp,d,w,1\n"})


def test_a_flat_file_of_right_answers_is_not_its_own_candidates(files):
    corpus = files.read({"pairs.csv": "query,document,label\nsofa,red sofa,1\nlamp,blue lamp,1\nseat,red sofa,1\n"})
    assert corpus.candidates is None and len(corpus.documents) == 2
    assert corpus.judgments["doc_id"].iloc[0] == corpus.judgments["doc_id"].iloc[2]


def test_judgments_may_name_queries_by_their_text(files):
    corpus = files.shop({"judgments.csv": "query,docid,rating\nSofa,d1,1\nlamp,d2,2\n"})
    assert rows(corpus.judgments) == [("q1", "d1", 1), ("q2", "d2", 2)]


def test_beir_takes_its_splits_from_the_names_of_the_qrels(files):
    header = "query-id\tcorpus-id\tscore\n"
    beir = {
        "corpus.jsonl": '{"_id": "1", "title": "", "text": "a", "metadata": {}}\n{"_id": 2, "text": "b"}\n',
        "queries.jsonl": "".join(f'{{"_id": "{n}", "text": "q{n}", "metadata": {{"1": "SUPPORT"}}}}\n' for n in "abc"),
        "qrels/train.tsv": header + "a\t1\t1\n",
        "qrels/dev.tsv": header + "b\t2\t1\n",
        "qrels/test.tsv": header + "c\t2\t2\n",
    }
    assert rows(files.read(beir).queries) == [("a", "qa", "train"), ("b", "qb", "validation"), ("c", "qc", "test")]
    assert "a query is in a second split" in files.refusal(beir | {"qrels/test.tsv": header + "a\t2\t2\n"})


def test_ms_marco(files):
    corpus = files.read(
        {
            "collection.tsv": '0\t"Red" sofa, soft\n1\t"blue lamp\n2\ttext\n',
            "queries.train.tsv": "10\tsofa\n",
            "queries.dev.tsv": "11\tlamp\n",
            "qrels.train.tsv": "10\t0\t0\t1\n",
            "qrels.dev.tsv": "11\t0\t1\t1\n",
            "top1000.dev": "11\t1\tlamp\tblue lamp\n11\t2\tlamp\ttext\n",
            "top1000.train.txt": "10\t0\tsofa\tred sofa\n",
        }
    )
    assert corpus.documents["text"].tolist() == ['"Red" sofa, soft', '"blue lamp', "text"]
    assert sorted(rows(corpus.queries)) == [("10", "sofa", "train"), ("11", "lamp", "validation")]
    assert len(corpus.candidates) == 3


@pytest.mark.parametrize(
    "topics",
    [
        "<top>\n<num> Number: 051\n<title> Topic: red\n sofa\n<desc> Description:\nx\n</top>\n"
        "<top><num>52</num><title>lamp &amp; rug</title></top>",
        '<?xml version="1.0"?>\n<topics>\n<topic number="51" type="x">\n<query>red sofa</query></topic>\n'
        '<topic number="52"><query>lamp &amp; rug</query></topic></topics>',
    ],
)
def test_trec(files, topics):
    corpus = files.read(
        {
            "documents.csv": SHOP["documents.csv"],
            "topics.51-52.txt": topics,
            "qrels.txt": "51 0 d1 2\n52  Q0\td2 1\n",
            "bm25.run": "51 Q0 d2 1 9.5 mine\n51 Q0 d1 2 -1e-3 mine\n52 Q0 d2 1 3 mine\n",
        }
    )
    assert rows(corpus.queries) == [("51", "red sofa"), ("52", "lamp & rug")]
    assert rows(corpus.candidates) == [("51", "d2", 9.5), ("51", "d1", -0.001), ("52", "d2", 3)]


def test_a_broken_trec_line_is_named(files):
    assert "qrels, line 3: 'q2 0 d2'" in files.shop_refusal({"judgments.csv": None, "qrels": "q1 0 d1 1\n\nq2 0 d2\n"})


def test_a_ranklib_list_needs_documents_beside_it(files):
    listed = {"movies.txt": "# qid:1: red sofa*1\n\n4\tqid:1\t # d1\tred sofa\n0 qid:2 # d2 blue lamp\n1 qid:2 # d3\n"}
    assert "documents.csv" in files.refusal(listed)
    corpus = files.read(listed | {"documents.csv": SHOP["documents.csv"]})
    assert rows(corpus.queries) == [("1", "red sofa"), ("2", "blue lamp")]
    assert rows(corpus.judgments) == [("1", "d1", 4), ("2", "d2", 0), ("2", "d3", 1)]


def npy(array):
    np.save(file := io.BytesIO(), np.array(array))
    return file.getvalue()


def test_own_vectors_follow_their_rows(files):
    queries = {"queries.csv": "query_id,query\nq0,unjudged\nq1,sofa\nq2,lamp\nq3,rug\n"}
    arrays = {
        "document_vectors.npy": npy([[1, 0], [2, 0], [3, 0]]),
        "query_vectors.npy": npy(np.arange(8).reshape(4, 2)),
    }
    by_id = {
        "document_vectors.parquet": pd.DataFrame(
            {"id": ["d3", "d1", "d2"], "embedding": [[3, 0], [1, 0], [2, 0]]}
        ).to_parquet(),
        "queries.csv": 'query_id,query,vector\nq0,x,"[0, 1]"\nq1,a,"[2, 3]"\nq2,b,4 5\nq3,c,"6,7"\n',
    }
    for corpus in (files.shop(queries | arrays), files.shop(by_id)):
        assert corpus.document_vectors.tolist() == [[1, 0], [2, 0], [3, 0]]
        assert corpus.query_vectors.tolist() == [[2, 3], [4, 5], [6, 7]]
        assert corpus.query_vectors.dtype == np.float32 and list(corpus.queries) == ["query_id", "query"]
    for change, expected in (
        ({"query_vectors.npy": None}, "no query vectors"),
        ({"query_vectors.npy": npy(np.ones((3, 2)))}, "its table has 4 rows"),
        ({"query_vectors.npy": npy(np.ones((4, 3)))}, "same model"),
        ({"query_vectors.npy": npy(np.full((4, 2), np.nan))}, "not finite"),
        ({"query_vectors.npy": npy([{}] * 4)}, "not an array of numbers"),
    ):
        assert expected in files.shop_refusal(queries | arrays | change)


def test_input_files_are_the_tables_alone(files):
    others = {"documents_old.csv": "x", "README.md": "x", "ltr.toml": "", "data/queries.csv": "x", ".~lock.csv": "x"}
    folder = files.write(SHOP | others | {"judgments_to_review.csv": "x"})
    assert [path.name for path in input_files(folder, Settings())] == sorted([*SHOP, "judgments_to_review.csv"])
    folder = files.write({"rank.train": "x", "rank.train.query": "1"})
    assert len(input_files(folder, Settings())) == len(input_files(folder / "rank.train", Settings())) == 2


def test_files_can_be_named_in_the_settings(files):
    parts = {"documents.csv": None, "items/a.csv": "id,name\nd1,x\n", "items/b.csv": "id,name\nd2,y\nd3,z\n"}
    assert len(files.shop(parts, data={"documents": "items/*.csv"}).documents) == 3
    assert "matches no file" in files.shop_refusal({}, data={"documents": "nothing.csv"})
    assert "both hold the documents" in files.shop_refusal({"documents.tsv": "x"})
    assert "has no judgments" in files.refusal({})


def test_fingerprinting_imports_nothing_heavy():
    modules = "ltr_assets.sources.inputs, ltr_assets.sources.checks, ltr_assets.sources.remote"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'numpy' not in sys.modules"], check=True)
