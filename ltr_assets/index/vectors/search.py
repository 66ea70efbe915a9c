"""Nearest neighbours by cosine: a plain scan, or for many vectors a faiss shortlist that is scored exactly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.index.arrays import Allowed, best, load_arrays, save_arrays
from ltr_assets.index.vectors.clusters import ClusteredVectors

QUERIES_A_SCAN = 96
_ROUNDING = 1e-4  # far more than two orders of summing a dot product can differ by


class VectorIndex:
    def __init__(self, folder: Path) -> None:
        self.vectors = load_arrays(folder)["vectors"]
        self._clusters = ClusteredVectors.load(folder)
        self._scanned: dict[bytes, np.ndarray] = {}

    @classmethod
    def build(
        cls, vectors: np.ndarray, folder: Path, settings: RetrievalSettings, most_probes: int | None = None
    ) -> Self:
        save_arrays(folder, vectors=vectors)
        if len(vectors) > settings.approximate_above:
            ClusteredVectors.build(vectors, folder, most_probes)
        return cls(folder)

    @property
    def is_approximate(self) -> bool:
        return self._clusters is not None

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.vectors.take(rows, axis=0)

    def scan_ahead(self, vectors: Sequence[np.ndarray]) -> None:
        """Speed up the next searches for these vectors, without changing their results.

        One matrix product reads the index once for all of them. Its scores only shortlist the rows.
        """
        if not self._clusters:
            block = np.array(vectors, np.float32).reshape(-1, self.vectors.shape[1])
            self._scanned = dict(zip(map(np.ndarray.tobytes, block), block @ self.vectors.T, strict=True))

    def search(self, vector: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The nearest rows, best first; ties go to the earlier row."""
        vector = vector.astype(np.float32, copy=False)
        rows = self._clusters.shortlist(vector, k, allowed) if self._clusters else None
        if rows is None:
            rows = self._scan(vector, k, allowed)
        return rows[best(cosines(self.take(rows), vector), k)]

    def _scan(self, vector: np.ndarray, k: int, allowed: Allowed | None) -> np.ndarray:
        """Rising allowed rows, among which are the `k` nearest."""
        rows = np.arange(len(self.vectors))
        rows = rows[allowed(rows)] if allowed else rows
        if not len(rows) > k > 0:
            return rows
        if (scores := self._scanned.get(vector.tobytes())) is None:
            # Copying a row costs more than scoring it, so rows are picked out first only when they are few.
            if 4 * len(rows) < len(self.vectors):
                return rows
            scores = cosines(self.vectors, vector)
        scores = scores[rows] if allowed else scores
        least = np.partition(scores, -k)[-k]
        return rows[scores >= least - _ROUNDING * max(1, scores.max(), -scores.min())]


def cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Each row's dot product with `vector`.

    A matrix product's last digits would depend on other rows and threads. It would also wake OpenBLAS's threads,
    which go on spinning in a program that imported NumPy before this package.
    """
    return np.vecdot(vectors, vector.astype(np.float32, copy=False))


def background_cosine(vectors: np.ndarray) -> float:
    """The mean cosine of two random rows. It differs widely between encoders, so similarities are rescaled by it."""
    return min(float(np.square(vectors.mean(axis=0, dtype=np.float64)).sum()), 0.99)
