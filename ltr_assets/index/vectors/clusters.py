"""Approximate vector search with a faiss IVF-PQ index, which scans 4-bit codes in the clusters nearest to the query.

How many clusters and rows a search needs depends on the data, so it is measured against exact search at build time.
"""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from ltr_assets.files import read_json, write_json
from ltr_assets.index.arrays import Allowed

INDEX_FILE = "clusters.faiss"
EFFORT_FILE = "clusters.json"

DEPTH = 50
TARGET_RECALL = 0.995
"""Recall@DEPTH with stored vectors as queries. It is set high because real queries may lie between the clusters."""

_TRIAL_QUERIES = 256
_TRAINING_ROWS_A_CLUSTER = 40
_SPARES = (4, 8, 16, 32, 64)
_LEAST_ALLOWED_SHARE = 1 / 32


class ClusteredVectors:
    """To find the nearest `DEPTH` rows, a search scans `probes` clusters and shortlists `spare * DEPTH` rows."""

    def __init__(self, index: Any, probes: int, spare: int) -> None:
        self._index, self._probes, self._spare = index, probes, spare
        self._sample = _sample_rows(index.ntotal, 512)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (_may_load_faiss() and (folder / EFFORT_FILE).is_file()):
            return None
        import faiss

        effort = read_json(folder / EFFORT_FILE)
        return cls(faiss.read_index(str(folder / INDEX_FILE)), effort["probes"], effort["spare"])

    @classmethod
    def build(cls, vectors: np.ndarray, folder: Path, most_probes: int | None = None) -> None:
        """Save the index. If no setting reaches the target recall, save nothing, so that search stays exact.

        With `most_probes`, a search's cost is bounded instead, whatever recall that leaves.
        """
        if not _may_load_faiss():
            return
        import faiss

        index, trial = _trained(vectors), _Trial(vectors)
        # Half of the permitted misses go to the 4-bit codes, and half to the clusters that are not scanned.
        enough = (1 + TARGET_RECALL) / 2
        spares = (spare for spare in _SPARES if trial.recall(cls(index, index.nlist, spare)) >= enough)
        if (spare := next(spares, _SPARES[-1] if most_probes else None)) is None:
            return
        limit = min(most_probes or index.nlist, index.nlist)
        probes = min(16, limit)
        while (recall := trial.recall(cls(index, probes, spare))) < TARGET_RECALL and probes < limit:
            probes = min(probes * 3 // 2, limit)
        faiss.write_index(index, str(folder / INDEX_FILE))
        write_json(folder / EFFORT_FILE, {"clusters": index.nlist, "probes": probes, "spare": spare, "recall": recall})

    def shortlist(self, vector: np.ndarray, k: int, allowed: Allowed | None) -> np.ndarray | None:
        """Sorted allowed rows that are likely to hold the `k` nearest. None if the filter calls for a plain scan."""
        wanted = max(k, DEPTH)
        share = float(allowed(self._sample).mean()) if allowed else 1.0
        if share < _LEAST_ALLOWED_SHARE:
            return None
        depth = wanted / share
        # The second try scans every cluster, in case the filter hides most of the rows near this query.
        for probes, reach in ((math.ceil(self._probes * depth / DEPTH), depth), (self._index.nlist, 4 * depth)):
            rows = self._nearest(vector, probes, reach)
            rows = rows[allowed(rows)] if allowed else rows
            if len(rows) >= 0.7 * wanted * self._spare:
                return np.sort(rows)
        return None

    def _nearest(self, vector: np.ndarray, probes: int, depth: float) -> np.ndarray:
        import faiss

        effort = faiss.SearchParametersIVF()
        effort.nprobe = min(probes, self._index.nlist)
        with _one_thread():
            rows = self._index.search(vector[None], math.ceil(depth * self._spare), params=effort)[1][0]
        return rows[rows >= 0]


class _Trial:
    """Measures recall against exact search, with stored vectors as queries. A query does not count as its own hit."""

    def __init__(self, vectors: np.ndarray) -> None:
        import faiss

        self._vectors, self._rows = vectors, _sample_rows(len(vectors), _TRIAL_QUERIES)
        nearest = faiss.knn(vectors[self._rows], vectors, DEPTH + 1, faiss.METRIC_INNER_PRODUCT)[0]
        self._least = nearest[:, -1] - 1e-5  # any of several equally near rows will do

    def recall(self, clusters: ClusteredVectors) -> float:
        found = 0
        for row, least in zip(self._rows, self._least, strict=True):
            rows = clusters.shortlist(self._vectors[row], DEPTH, None)
            rows = np.empty(0, np.intp) if rows is None else rows
            found += min(DEPTH, int((np.vecdot(self._vectors[rows[rows != row]], self._vectors[row]) >= least).sum()))
        return found / DEPTH / len(self._rows)


def _may_load_faiss() -> bool:
    """On macOS, faiss and LightGBM each bring an OpenMP, and two in a process can crash it. Search is exact there."""
    return sys.platform != "darwin"


def _trained(vectors: np.ndarray) -> Any:
    import faiss

    count, dimension = vectors.shape
    clusters = min(int(2 * math.sqrt(count)), count // _TRAINING_ROWS_A_CLUSTER)
    parts = dimension if dimension % 2 else dimension // 2
    index: Any = faiss.index_factory(dimension, f"IVF{clusters},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter = index.pq.cp.niter = 10
    index.train(vectors[_sample_rows(count, clusters * _TRAINING_ROWS_A_CLUSTER)])
    index.add(vectors)
    return index


def _sample_rows(count: int, size: int) -> np.ndarray:
    """A seeded random sample of row numbers."""
    return np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run faiss on one thread, which is quickest for one query. The setting affects only the calling thread."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
