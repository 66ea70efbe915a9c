"""Top-k BM25 search over an inverted index whose scores were worked out at index time."""

from collections.abc import Callable

import numpy as np

from ltr_assets.index.arrays import best

Allowed = Callable[[np.ndarray], np.ndarray]
"""Says of some rows which ones a query may see."""


class Postings:
    def __init__(self, arrays: dict[str, np.ndarray], size: int) -> None:
        self._starts, self._rows, self._impacts = arrays["posting_starts"], arrays["posting_rows"], arrays["impacts"]
        self._size = size

    @staticmethod
    def arrays(starts: np.ndarray, rows: np.ndarray, impacts: np.ndarray) -> dict[str, np.ndarray]:
        """What to save, given each term's rows in rising order."""
        return {"posting_starts": starts, "posting_rows": rows.astype(np.int32), "impacts": impacts.astype(np.float32)}

    def search(self, terms: np.ndarray, repeats: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The best rows among those with a positive score; ties go to the earlier row."""
        known = terms < len(self._starts) - 1
        spans = [slice(self._starts[term], self._starts[term + 1]) for term in terms[known]]
        if not spans:
            return np.empty(0, np.intp)
        rows = np.concatenate([self._rows[span] for span in spans])
        impacts = np.concatenate([self._impacts[s] * int(n) for s, n in zip(spans, repeats[known], strict=True)])
        scores = np.bincount(rows, impacts)
        matched = np.flatnonzero(scores > 0)
        if allowed:
            matched = matched[allowed(matched)]
        return matched[best(scores[matched], k)]
