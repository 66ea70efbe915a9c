"""Documents that are put and deleted."""

import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.catalogue import changed, current
from ltr_assets.catalogue.added import AddedVectors
from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.errors import InputError, LtrError
from ltr_assets.index.vectors.search import VectorIndex, cosines
from ltr_assets.normalise import unit_length
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.catalogues import loose_catalogue
from ltr_assets_tests.bundles import scores_of, table_model, text_model, vector_model

DAY = "2030-01-01"
NEW = {"doc_id": "a/new", "title": "Zorblax tent", "text": "A light tent.", "shelf": "attic", "date": "2024-03-31"}
ONES = [1] * 6


def ids_of(results):
    return [result.doc_id for result in results]


def test_a_written_document_is_found_and_read_as_if_passed_in(ranker):
    changes = [NEW, {"doc_id": "d0001", "authority": "12"}, {"doc_id": "d0002", "Name": "Zorblax", "shelf": None}]

    def own_features(candidates):
        """Without those that go by what retrieval finds, which the writes change."""
        families = ranker.bundle.about["features"]
        names = [name for name in families if families[name] in ("text_scores", "lexical", "custom")]
        results = ranker.explain("zorblax tent", candidates, date=DAY)
        return {r.doc_id: [r.features[name] for name in (*names, "authority", "recency")] for r in results}

    passed_in = own_features([*changes, "d0003"])
    assert ranker.put_documents(changes) == 3
    assert own_features(["a/new", "d0001", "d0002", "d0003"]) == passed_in
    assert set(ids_of(ranker.rank_baseline("zorblax", k=2))) == {"a/new", "d0002"}
    stored = ranker.documents(["d0002"])["d0002"]
    assert stored == text_model().ranker.documents(["d0002"])["d0002"] | {"title": "Zorblax", "shelf": None}


def test_a_deleted_document_is_gone_and_comes_back_with_only_what_is_put(ranker):
    best = ranker.rank_query("tent")[0].doc_id
    assert ranker.delete_documents([best, "never there"]) == 1
    assert best not in ids_of(ranker.rank_query("tent", k=1000)) and not ranker.documents([best])
    assert ranker.rank_query("tent", [best]).unknown == [best]
    ranker.put_documents([{"doc_id": best, "title": "Back"}])
    assert {value for value in ranker.documents([best])[best].values() if value} == {best, "Back"}


def test_rankers_agree_whenever_they_took_the_writes_in(ranker, monkeypatch):
    monkeypatch.setattr(changed, "_LEAST_WASTE", 3)
    rng, other = random.Random(0), Ranker.load(text_model().folder)
    titles, expected = ["tent", "red tent", "zorblax lamp", "quux"], {}
    for step in range(25):
        doc_ids = [f"d{rng.randrange(400, 480):04}" for _ in range(20)]
        if rng.random() < 0.25:
            ranker.delete_documents(doc_ids)
            expected |= dict.fromkeys(doc_ids)
        else:
            batch = [{"doc_id": doc_id, "title": rng.choice(titles), "text": None} for doc_id in doc_ids]
            ranker.put_documents(batch)
            expected |= {document["doc_id"]: document["title"] for document in batch}
        if step % 6 == 0:
            other.refresh()
    restarted = Ranker.load(text_model().folder)
    held = restarted.documents(list(expected))
    assert {doc_id: held.get(doc_id, {}).get("title") for doc_id in expected} == expected
    for query in titles:
        pages = [one.rank_query(query, k=200, date=DAY) for one in (ranker, other, restarted)]
        assert pages[0] == pages[1] == pages[2] and len(set(ids_of(pages[0]))) == 200


def test_a_search_notices_another_rankers_write(ranker, monkeypatch):
    monkeypatch.setattr(current, "LOOK_EVERY_SECONDS", 0)
    Ranker.load(text_model().folder).put_documents(pd.DataFrame([NEW]))
    assert ranker.rank_baseline("zorblax")[0].doc_id == "a/new"


def test_a_write_outlasts_a_kill_and_half_a_write_leaves_nothing(home):
    script = f"""
import os, pathlib
from ltr_assets.catalogue.store import CatalogueStore
class Dies(dict):
    def items(self):
        yield from super().items()
        os.kill(os.getpid(), 9)
store = CatalogueStore(pathlib.Path({str(home)!r}), None)
store.put({{"kept": {{"title": "one"}}}})
store.put(Dies({{str(n): {{"title": "x" * 9999}} for n in range(999)}}))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert list(CatalogueStore(home, home).changes().writes) == ["kept"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"title": "no id"}, "Document 1 .* has no `doc_id`"),
        ("d0001", "has no `doc_id`"),
        ({"doc_id": "d0001", "authority": "high"}, "`authority` of 'd0001' is 'high'"),
        ({"doc_id": "d0001", "further": float("inf")}, "not a finite number"),
        ({"doc_id": "other", "authority": 3}, "needs a `title` or a `text`"),
    ],
)
def test_a_batch_with_a_bad_document_writes_nothing(ranker, bad, message):
    with pytest.raises(InputError, match=message):
        ranker.put_documents([NEW, bad])
    assert not loose_catalogue("gear").changes().writes


def test_a_model_without_a_catalogue_refuses_writes():
    with pytest.raises(InputError, match="has no catalogue"):
        Ranker.load(table_model().folder).put_documents([NEW])


def test_supplied_vectors(vector_ranker):
    with pytest.raises(InputError, match="needs a `vector` of 6"):
        vector_ranker.put_documents([NEW])
    changes = [NEW | {"vector": np.arange(6)}, {"doc_id": "d0001", "vector": ONES}, {"doc_id": "d0002", "authority": 1}]
    passed_in = scores_of(vector_ranker.rank_query("tent", changes, vector=ONES))
    vector_ranker.put_documents(changes)
    assert scores_of(vector_ranker.rank_query("tent", list(passed_in), vector=ONES)) == pytest.approx(passed_in)
    found = {result.doc_id: result.features["cosine"] for result in vector_ranker.explain("", k=1000, vector=ONES)}
    assert found["d0001"] == pytest.approx(1)


def test_writes_outlast_a_change_to_another_kind_of_vectors():
    store = loose_catalogue("both")
    BundleRanker(text_model().folder, store).put_documents([NEW])
    supplied = BundleRanker(vector_model().folder, store)
    supplied.put_documents([{"doc_id": "b", "title": "Quux kettle", "vector": ONES}])
    found = supplied.explain("zorblax", k=1000, vector=ONES, fields=["shelf"])
    assert [(r.features["cosine"], r.fields) for r in found if r.doc_id == "a/new"] == [(0, {"shelf": "attic"})]
    [best] = BundleRanker(text_model().folder, store).rank_baseline("quux kettle", k=1)
    assert (best.doc_id, best.features["cosine"]) == ("b", pytest.approx(1, abs=0.01))


def test_a_damaged_store_stops_writes_but_not_searches(ranker, monkeypatch):
    monkeypatch.setattr(current, "LOOK_EVERY_SECONDS", 0)
    ranker.put_documents([NEW])
    (loose_catalogue("gear").folder / "changes.sqlite").write_bytes(b"not a database" * 99)
    assert ranker.rank_baseline("zorblax")[0].doc_id == "a/new"
    with pytest.raises(LtrError, match=r"changes\.sqlite cannot be read or written"):
        ranker.delete_documents(["a/new"])


def test_a_ranker_outlives_its_bundle(tmp_path):
    ranker = Ranker.load(shutil.copytree(text_model().folder, tmp_path / "pruned"))
    shutil.rmtree(tmp_path / "pruned")
    ranker.warm_up()
    assert ranker.explain("tent", date=DAY) == text_model().ranker.explain("tent", date=DAY)
    ranker.put_documents([NEW])
    assert ranker.rank_query("tent", filter={"shelf": "attic"}, fields=["title"])[0].fields == {"title": NEW["title"]}


def test_a_document_is_found_by_its_text(ranker):
    ranker.put_documents([NEW, {"doc_id": "twin", "title": "Other", "text": NEW["text"]}])
    old = ranker.documents(["d0010"])["d0010"]
    texts = [f"{old['title']}\n{old['text']}", "Zorblax  tent", NEW["text"], "nothing", ""]
    assert ranker.ids_with_text(texts) == ["d0010", "a/new", None, None, None]


def test_the_nearest_of_many_added_vectors_are_found(tmp_path):
    rng = np.random.default_rng(0)
    vectors = unit_length(rng.normal(size=(3100, 12)) @ rng.normal(size=(12, 300)) + 5)  # all on one side
    ids = np.arange(len(vectors)).astype(str).astype(object)
    stored = VectorIndex.build(vectors[:100], tmp_path, RetrievalSettings())
    index = AddedVectors(stored, ids[:100]).extended(vectors[100:900], ids[:900]).extended(vectors[900:], ids)
    for vector in vectors[:20]:
        exact = [row for row in np.argsort(-cosines(vectors, vector)) if row % 3][:20]
        assert index.search(vector, 20, lambda rows: rows % 3 > 0).tolist() == exact
