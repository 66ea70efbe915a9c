"""Public files, as their makers wrote them."""

import json

import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import column_kind
from ltr_assets.sources.corpus import read_corpus
from ltr_assets.sources.summary import counts


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("travel", {"documents": 14369, "queries": 2418, "judgments": 2868}),
        ("vispub", {"documents": 1793, "queries": 749, "judgments": 3311}),
        ("cs276", {"documents": 4175, "queries": 544, "judgments": 5419, "candidates": 5419}),
        ("cranfield", {"documents": 1400, "queries": 225, "judgments": 1837}),
        ("mq2008", {"queries": 784, "judgments": 15211, "features": 46}),
        ("formats/lightgbm", {"queries": 251, "judgments": 3773, "features": 300}),
        ("formats/beir_dbpedia", {"documents": 5000, "queries": 40, "judgments": 3709}),
        ("formats/quepid/quepid_movies_judgements_max.csv", {"documents": 69, "queries": 10, "judgments": 71}),
    ],
)
def test_counts(real_data, name, expected):
    assert counts(read_corpus(real_data / name, Settings())).items() >= expected.items()


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [("travel", "linking_titles", "text"), ("cs276", "url_words", "text"), ("vispub", "venue", "category")],
)
def test_kinds(real_data, name, column, kind):
    assert column_kind(read_corpus(real_data / name, Settings()).documents[column]) == kind


def documents_of(ids):
    return pd.DataFrame({"doc_id": sorted(set(ids)), "title": "thing"}).to_csv(index=False)


def beside_documents(files, path, role, ids):
    with pytest.raises(InputError, match=r"no text of the documents.*documents\.csv"):
        read_corpus(path, Settings())
    return files.read({"documents.csv": documents_of(ids)}, data={role: str(path)})


def test_quepids_basic_export(real_data, files):
    path = real_data / "formats/quepid/Broad_Query_Set_rated.csv"
    corpus = beside_documents(files, path, "judgments", pd.read_csv(path)["docid"])
    assert (len(corpus.queries), len(corpus.judgments)) == (135, 3668)


def test_ranklibs_list(real_data, files):
    path = real_data / "formats/ranklib/title_judgments.txt"
    pairs = {
        (words[1], words[3]) for line in path.read_text().splitlines() if line[:1].isdigit() and (words := line.split())
    }
    corpus = beside_documents(files, path, "judgments", [doc_id for _, doc_id in pairs])
    assert (len(corpus.queries), len(corpus.judgments)) == (40, len(pairs))
    assert corpus.queries["query"].iloc[2] == "war games"


def test_ubi(real_data, files):
    path = real_data / "formats/ubi/ubi_queries_events.ndjson"
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    results = {
        action: {
            (record["query_id"], record["event_attributes"]["object"]["object_id"])
            for record in records
            if record.get("action_name") == action
        }
        for action in ("impression", "click")
    }
    returned = [hit for record in records for hit in record.get("query_response_hit_ids", [])]
    ids = {*returned, *(doc for pairs in results.values() for _, doc in pairs)}
    corpus = files.read({"documents.csv": documents_of(ids)}, data={"clicks": str(path)})
    alone = read_corpus(path, Settings())  # a log needs no documents: its history ranks the ids
    assert alone.notes["clicks"]["clicks"] == corpus.notes["clicks"]["clicks"] and "title" not in alone.documents
    searches = {search for search, _ in results["impression"]} | {
        r["query_id"] for r in records if r.get("query_response_hit_ids")
    }
    searches &= {record["query_id"] for record in records if record.get("user_query")}
    assert corpus.notes["clicks"]["clicks"] == sum(search in searches for search, _ in results["click"])
    assert corpus.notes["clicks"]["impressions"] >= len(results["impression"])
    assert set(corpus.queries["split"]) == {"train", "validation", "test"}
