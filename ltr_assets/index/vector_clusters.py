"""An approximate shortlist: faiss scans 4-bit codes in the clusters nearest to the query.

How many clusters and rows a search needs depends on the data, so it is measured against exact search at build time.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from ltr_assets.files import read_json, write_json
from ltr_assets.index.postings import Allowed

INDEX_FILE = "clusters.faiss"
EFFORT_FILE = "clusters.json"

DEPTH = 50
TARGET_RECALL = 0.995
"""Measured with stored vectors as the queries. It leaves room for real ones, which may lie between the clusters."""

_TRIAL_QUERIES = 256
_TRAINING_ROWS_A_CLUSTER = 40
_SPARES = (4, 8, 16, 32, 64)
_LEAST_ALLOWED_SHARE = 1 / 32
_ROWS_AT_ONCE = 32_768


class ClusteredVectors:
    """`probes` clusters are scanned for the nearest `DEPTH` rows, and `spare` times as many rows are shortlisted."""

    def __init__(self, index: Any, probes: int, spare: int) -> None:
        self._index, self._probes, self._spare = index, probes, spare
        self._sample = _spread(index.ntotal, 512)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / EFFORT_FILE).is_file():
            return None
        import faiss

        effort = read_json(folder / EFFORT_FILE)
        return cls(faiss.read_index(str(folder / INDEX_FILE)), effort["probes"], effort["spare"])

    @classmethod
    def build(cls, vectors: np.ndarray, folder: Path) -> bool:
        """Save the index, unless no effort brings it to the target recall."""
        import faiss

        index, trial = _trained(vectors), _Trial(vectors)
        # The codes may lose half of what can be spared, and the clusters that are not probed the rest.
        enough = (1 + TARGET_RECALL) / 2
        spare = next((spare for spare in _SPARES if trial.recall(cls(index, index.nlist, spare)) >= enough), None)
        if spare is None:
            return False
        probes = min(16, index.nlist)
        while (recall := trial.recall(cls(index, probes, spare))) < TARGET_RECALL and probes < index.nlist:
            probes = min(probes * 3 // 2, index.nlist)
        faiss.write_index(index, str(folder / INDEX_FILE))
        write_json(folder / EFFORT_FILE, {"clusters": index.nlist, "probes": probes, "spare": spare, "recall": recall})
        return True

    def shortlist(self, vector: np.ndarray, k: int, allowed: Allowed | None) -> np.ndarray | None:
        """Allowed rows in rising order, likely to hold the `k` nearest; None where too few are allowed near it."""
        wanted = max(k, DEPTH)
        share = float(allowed(self._sample).mean()) if allowed else 1.0
        if share < _LEAST_ALLOWED_SHARE:
            return None
        depth = wanted / share
        # Where the filter hides more near this query than elsewhere, the rows that are left may lie in any cluster.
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
    """Stored vectors as queries, each with the cosine of its true neighbour number `DEPTH`, itself left out."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors, self._rows = vectors, _spread(len(vectors), _TRIAL_QUERIES)
        queries, top = vectors[self._rows], np.empty((len(self._rows), 0), np.float32)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            top = np.hstack([top, queries @ vectors[start : start + _ROWS_AT_ONCE].T])
            top = np.partition(top, -DEPTH - 1)[:, -DEPTH - 1 :]
        self._least = top[:, 0] - 1e-5  # any of several equally near rows will do

    def recall(self, clusters: ClusteredVectors) -> float:
        found = 0
        for row, least in zip(self._rows, self._least, strict=True):
            rows = clusters.shortlist(self._vectors[row], DEPTH, None)
            rows = np.empty(0, np.intp) if rows is None else rows
            found += min(DEPTH, int((np.vecdot(self._vectors[rows[rows != row]], self._vectors[row]) >= least).sum()))
        return found / DEPTH / len(self._rows)


def _trained(vectors: np.ndarray) -> Any:
    import faiss

    count, dimension = vectors.shape
    clusters = min(int(2 * math.sqrt(count)), count // _TRAINING_ROWS_A_CLUSTER)
    parts = dimension if dimension % 2 else dimension // 2
    index: Any = faiss.index_factory(dimension, f"IVF{clusters},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter = index.pq.cp.niter = 10
    index.train(vectors[_spread(count, clusters * _TRAINING_ROWS_A_CLUSTER)])
    index.add(vectors)
    return index


def _spread(count: int, size: int) -> np.ndarray:
    """The same sample of rows each time."""
    return np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False))


@contextmanager
def _one_thread() -> Iterator[None]:
    """One query is too little work to share out. OpenMP keeps this setting for each thread apart."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
