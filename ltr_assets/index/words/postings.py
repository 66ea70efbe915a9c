"""Top-k BM25 search. Kept in place of bm25s's own search, whose filters and order of ties are not ours."""

import numpy as np

from ltr_assets.index.arrays import Allowed, best


class Postings:
    """A documents-by-terms matrix of BM25 scores, by column. Its last column is empty, for every unknown term."""

    def __init__(self, starts: np.ndarray, rows: np.ndarray, impacts: np.ndarray, documents: int) -> None:
        self._starts, self._rows, self._impacts, self._documents = starts, rows, impacts, documents

    def scores(self, terms: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """Every row's BM25 score."""
        scores = np.zeros(self._documents)
        for term, count in zip(np.minimum(terms, len(self._starts) - 2).tolist(), repeats, strict=True):
            column = slice(self._starts[term], self._starts[term + 1])
            np.add.at(scores, self._rows[column], self._impacts[column] * np.float64(count))
        return scores

    def search(self, terms: np.ndarray, repeats: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The `k` best rows among those with a positive score. Ties go to the earlier row."""
        scores = self.scores(terms, repeats)
        rows = (scores > 0).nonzero()[0]
        rows = rows[allowed(rows)] if allowed else rows
        return rows[best(scores[rows], k)]
