import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.index.encoder.embedding import load_encoder, prepare_encoder
from ltr_assets.index.vectors import clusters as vector_clusters
from ltr_assets.index.vectors.search import VectorIndex, cosines
from ltr_assets.normalise import unit_length

APPROXIMATE = RetrievalSettings(approximate_above=1000)

needs_faiss = pytest.mark.skipif(sys.platform == "darwin", reason="search is always exact on macOS")


def clustered(count, dimension=48, seed=0, offset=0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(size=(60, dimension))
    return unit_length(offset + centres[rng.integers(60, size=count)] + rng.normal(size=(count, dimension)))


def brute_force(vectors, query, k, visible=None):
    order = np.argsort(-cosines(vectors, query), kind="stable")
    return (order if visible is None else order[visible[order]])[:k]


def recall(index, queries, k=50, visible=None):
    allowed = None if visible is None else visible.__getitem__
    found = [np.isin(brute_force(index.vectors, q, k, visible), index.search(q, k, allowed)) for q in queries]
    return np.concatenate(found).mean()


@pytest.fixture(scope="module")
def approximate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    index = VectorIndex.build(clustered(12_000), folder, APPROXIMATE)
    assert index.is_approximate
    return index, folder


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    count=st.sampled_from([1, 40, 1500]),
    dimension=st.sampled_from([1, 3, 33, 384]),
    offset=st.sampled_from([0, 5, 100]),
    k=st.sampled_from([0, 1, 50]),
    shown=st.sampled_from([None, 0, 0.01, 0.8]),
)
def test_exact_search_gives_the_brute_force_rows(seed, count, dimension, offset, k, shown):
    vectors = clustered(count, dimension, seed, offset)
    vectors[::7], vectors[3::50] = vectors[0], 0
    visible = None if shown is None else np.random.default_rng(seed).random(count) < shown
    with TemporaryDirectory() as folder:
        index = VectorIndex.build(vectors, Path(folder), RetrievalSettings())
        queries = [vectors[0], np.zeros(dimension, np.float32), *clustered(3, dimension, seed + 1, offset)]
        for scanned_ahead in ([], queries):
            index.scan_ahead(scanned_ahead)
            for query in queries:
                found = index.search(query, k, None if visible is None else visible.__getitem__)
                assert found.tolist() == brute_force(vectors, query, k, visible).tolist()


@pytest.mark.parametrize("k", [5, 50, 1000])
@pytest.mark.parametrize("share", [1, 0.5, 0.1, 0.002])
@needs_faiss
def test_approximate_search_finds_the_neighbours_under_any_filter(approximate, k, share):
    visible = np.random.default_rng(1).random(12_000) < share
    assert recall(approximate[0], clustered(40, seed=1), k, visible) >= 0.98


@needs_faiss
def test_a_filter_that_hides_all_near_rows_or_all_rows(approximate):
    index = approximate[0]
    for query in clustered(10, seed=1):
        assert recall(index, [query], visible=cosines(index.vectors, query) < 0) >= 0.98
        assert not len(index.search(query, 50, lambda rows: rows < 0))


@needs_faiss
def test_results_do_not_depend_on_the_build_or_on_threads(approximate, tmp_path):
    index, folder = approximate
    with threadpool_limits(1):
        again = VectorIndex.build(clustered(12_000), tmp_path, APPROXIMATE)
    assert {file.name: file.read_bytes() for file in tmp_path.glob("*.*")} == {
        file.name: file.read_bytes() for file in folder.iterdir()
    }
    queries = clustered(200, seed=1)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda query: again.search(query, 50).tolist(), queries[::-1]))
    assert found[::-1] == [index.search(query, 50).tolist() for query in queries]


@pytest.mark.parametrize(
    "vectors",
    [
        clustered(1001, 7),
        clustered(3000, 64, offset=5),
        clustered(20, 8).repeat(100, axis=0),
        np.zeros((1100, 4), "f4"),
    ],
    ids=["few and odd", "a narrow cone", "many copies", "all zero"],
)
def test_awkward_vectors_still_give_the_nearest_cosines(vectors, tmp_path, capfd):
    index = VectorIndex.build(vectors, tmp_path, APPROXIMATE)
    queries = vectors[5::97]
    near = [cosines(vectors[index.search(q, 50)], q) >= np.sort(cosines(vectors, q))[-50] for q in queries]
    assert np.mean(near) >= 0.98
    assert capfd.readouterr() == ("", "")


def test_an_index_that_misses_the_target_gives_way_to_exact_search(tmp_path, monkeypatch):
    monkeypatch.setattr(vector_clusters, "TARGET_RECALL", 1.01)
    index = VectorIndex.build(clustered(4000), tmp_path, APPROXIMATE)
    assert not index.is_approximate
    assert recall(index, clustered(10, seed=1)) == 1


@needs_faiss
def test_a_mac_neither_builds_nor_loads_a_faiss_index(tmp_path, monkeypatch):
    vectors, settings = clustered(4000), RetrievalSettings(approximate_above=1000)
    assert VectorIndex.build(vectors, tmp_path, settings).is_approximate
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        mac.setitem(sys.modules, "faiss", None)
        for index in (VectorIndex(tmp_path), VectorIndex.build(vectors, tmp_path / "mac", settings)):
            assert not index.is_approximate and index.search(vectors[7], 1).tolist() == [7]


def test_exact_search_does_not_import_faiss(tmp_path):
    VectorIndex.build(clustered(4000), tmp_path, RetrievalSettings())
    script = (
        "import sys, pathlib; from ltr_assets.index.vectors.search import VectorIndex;"
        "index = VectorIndex(pathlib.Path(sys.argv[1])); index.search(index.vectors[0], 5);"
        "print('faiss' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "False\n"


@pytest.mark.slow
@needs_faiss
def test_recall_on_real_embeddings(real_data, tmp_path):
    (tmp_path / "encoder").mkdir()
    prepare_encoder(EncoderSettings(), tmp_path / "encoder")
    encoder = load_encoder(tmp_path / "encoder")
    titles = pd.read_csv(real_data / "travel" / "documents.csv")["title"].tolist()
    queries = pd.read_csv(real_data / "travel" / "queries.csv")["query"][:300].tolist()
    index = VectorIndex.build(encoder.encode(titles, "document"), tmp_path / "index", APPROXIMATE)
    assert index.is_approximate
    assert recall(index, encoder.encode(queries, "query")) >= 0.98


@needs_faiss
def test_a_bounded_index_probes_no_more_clusters_whatever_its_recall(tmp_path):
    scattered = unit_length(np.random.default_rng(0).normal(size=(2000, 48)))
    VectorIndex.build(scattered, tmp_path, APPROXIMATE, most_probes=20)
    effort = json.loads((tmp_path / vector_clusters.EFFORT_FILE).read_bytes())
    assert effort["probes"] == 20 < effort["clusters"]
    assert effort["recall"] < vector_clusters.TARGET_RECALL
