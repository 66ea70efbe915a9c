"""Nearest neighbours by cosine among unit vectors."""

from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.config.ranking import RetrievalSettings
from ltr_assets.index.arrays import best, load_arrays, save_arrays
from ltr_assets.index.postings import Allowed


class VectorIndex:
    def __init__(self, folder: Path) -> None:
        self.vectors = load_arrays(folder)["vectors"]

    @classmethod
    def build(cls, vectors: np.ndarray, folder: Path, settings: RetrievalSettings) -> Self:
        save_arrays(folder, vectors=vectors)
        return cls(folder)

    def search(self, vector: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The nearest rows, best first; ties go to the earlier row."""
        scores = cosines(self.vectors, vector)
        if allowed is None:
            return best(scores, k)
        rows = np.flatnonzero(allowed(np.arange(len(scores))))
        return rows[best(scores[rows], k)]


def cosines(vectors: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """One dot product a row. Unlike a matrix product, a row's result never depends on the other rows or on threads."""
    return np.vecdot(vectors, vector.astype(np.float32, copy=False))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], np.float32(1e-12))
