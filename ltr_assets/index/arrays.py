"""NumPy helpers that the lexical and the vector index share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

Allowed = Callable[[np.ndarray], np.ndarray]
"""A filter: given row numbers, it returns a boolean mask of those that the query may see."""
_FEW_SCORES = 200  # sorting so many is quicker than a partition first


def save_arrays(folder: Path, **arrays: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_arrays(folder: Path) -> dict[str, np.ndarray]:
    """The folder's arrays, memory-mapped. They are plain array views, because indexing a `np.memmap` is slow."""
    return {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}


def gather(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the elements in some rows of a ragged (CSR) array, and the length of each of those rows."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    return np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths), lengths


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """Positions of the `k` highest scores, best first; ties go to the earlier position."""
    if k <= 0:
        return np.empty(0, np.intp)
    if len(scores) <= max(4 * k, _FEW_SCORES):
        return (-scores).argsort(kind="stable")[:k]
    shortlist = (scores >= np.partition(scores, -k)[-k]).nonzero()[0]
    return shortlist[(-scores[shortlist]).argsort(kind="stable")[:k]]
