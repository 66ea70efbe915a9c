"""Top-k BM25 search as one sparse matrix product. On 140,000 titles SciPy does it about six times as fast as bm25s."""

import numpy as np
from scipy import sparse

from ltr_assets.index.arrays import Allowed, best


class Postings:
    """A documents-by-terms matrix of BM25 scores. Its last column is empty, and stands for every unknown term."""

    def __init__(self, arrays: dict[str, np.ndarray], documents: int) -> None:
        rows = arrays["posting_rows"]
        # With wider offsets than row numbers, SciPy would copy the memory-mapped rows.
        starts = arrays["posting_starts"].astype(sparse.get_index_dtype(maxval=len(rows)))
        self._scores = sparse.csc_array((arrays["impacts"], rows, starts), shape=(documents, len(starts) - 1))

    def scores(self, terms: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """Every row's BM25 score."""
        return self._scores[:, np.minimum(terms, self._scores.shape[1] - 1)] @ repeats.astype(np.float64)

    def search(self, terms: np.ndarray, repeats: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The `k` best rows among those with a positive score. Ties go to the earlier row."""
        scores = self.scores(terms, repeats)
        rows = np.flatnonzero(scores > 0)
        rows = rows[allowed(rows)] if allowed else rows
        return rows[best(scores[rows], k)]
