"""Nearest neighbours by cosine among unit vectors. An index only shortlists rows; their true cosines order them."""

from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.index.arrays import best, load_arrays, save_arrays
from ltr_assets.index.postings import Allowed
from ltr_assets.index.vector_clusters import ClusteredVectors
from ltr_assets.index.vector_codes import ByteCodes

PLAIN_SCAN_UP_TO = 3000


class VectorIndex:
    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self.vectors = arrays["vectors"]
        self._shortlister = ClusteredVectors.load(folder) or ByteCodes.load(arrays)

    @classmethod
    def build(cls, vectors: np.ndarray, folder: Path, settings: RetrievalSettings) -> Self:
        save_arrays(folder, vectors=vectors)
        clustered = len(vectors) > settings.approximate_above and ClusteredVectors.build(vectors, folder)
        if not clustered and len(vectors) > PLAIN_SCAN_UP_TO:
            save_arrays(folder, **ByteCodes.arrays(vectors))
        return cls(folder)

    @property
    def is_approximate(self) -> bool:
        return isinstance(self._shortlister, ClusteredVectors)

    def search(self, vector: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The nearest rows, best first; ties go to the earlier row."""
        if k <= 0:
            return np.empty(0, np.intp)
        vector = vector.astype(np.float32, copy=False)
        rows = self._shortlister.shortlist(vector, k, allowed) if self._shortlister else None
        if rows is None:
            rows = np.arange(len(self.vectors))
            rows = rows[allowed(rows)] if allowed else rows
        # Copying rows out costs more than scoring them, so it pays for a small share only.
        few = 4 * len(rows) < len(self.vectors)
        return rows[best(cosines(self.vectors[rows], vector) if few else cosines(self.vectors, vector)[rows], k)]


def cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """One dot product a row. Unlike a matrix product, a row's result never depends on the other rows or on threads."""
    return np.vecdot(vectors, vector.astype(np.float32, copy=False))


def background_cosine(vectors: np.ndarray) -> float:
    """The cosine of two vectors taken at random. Encoders differ widely in it, so likeness is measured from there."""
    return min(float(np.square(vectors.mean(axis=0, dtype=np.float64)).sum()), 0.99)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], np.float32(1e-12))
