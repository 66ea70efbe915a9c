"""Top-k BM25 search over an inverted index whose scores were worked out at index time.

Long posting lists are skipped as MaxScore does (Turtle and Flood, 1995), which changes no result.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ltr_assets.index.arrays import best

Allowed = Callable[[np.ndarray], np.ndarray]
"""Says of some rows which ones a query may see."""

PRUNE_ABOVE = 20_000
"""Up to this many postings, reading them all is quicker than choosing."""
_SEED_POSTINGS_A_RESULT = 100
_SMALL_CORPUS = 10_000  # a score for each of so many rows is quicker than sorting postings
_ROUNDING = 1e-6


class _Term(NamedTuple):
    """One query term's postings. `ceiling` is the most that it adds to a score."""

    rows: np.ndarray
    impacts: np.ndarray
    repeats: int
    ceiling: float

    def scores_of(self, rows: np.ndarray) -> np.ndarray:
        places = self.rows.searchsorted(rows)
        return self.impacts.take(places, mode="clip") * self.repeats * (self.rows.take(places, mode="clip") == rows)


class Postings:
    def __init__(self, arrays: dict[str, np.ndarray], size: int) -> None:
        self._starts, self._rows, self._impacts = arrays["posting_starts"], arrays["posting_rows"], arrays["impacts"]
        self._ceilings = arrays["impact_ceilings"]
        self._size = size

    @staticmethod
    def arrays(starts: np.ndarray, rows: np.ndarray, impacts: np.ndarray) -> dict[str, np.ndarray]:
        """What to save, given each term's rows in rising order."""
        impacts = impacts.astype(np.float32)
        ceilings, filled = np.zeros(len(starts) - 1, np.float32), np.diff(starts) > 0
        ceilings[filled] = np.maximum.reduceat(impacts, starts[:-1][filled])
        rows = rows.astype(np.int32)
        return {"posting_starts": starts, "posting_rows": rows, "impacts": impacts, "impact_ceilings": ceilings}

    def search(self, terms: np.ndarray, repeats: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        """The best rows among those with a positive score; ties go to the earlier row."""
        query = []
        for term, count in zip(terms.tolist(), repeats.tolist(), strict=True):
            if term < len(self._ceilings) and (start := self._starts[term]) < (end := self._starts[term + 1]):
                ceiling = float(self._ceilings[term]) * count
                query.append(_Term(self._rows[start:end], self._impacts[start:end], count, ceiling))
        if not query or k <= 0:
            return np.empty(0, np.intp)
        # Pruning needs scores that only grow, and Okapi's can be negative.
        if sum(len(term.rows) for term in query) > PRUNE_ABOVE and all(term.ceiling > 0 for term in query):
            rows = self._contenders(query, k, allowed)
            scores = _scores_of(query, rows)
        else:
            rows, scores = self._totals(query, allowed)
        return rows[best(scores, k)].astype(np.intp)

    def _contenders(self, query: list[_Term], k: int, allowed: Allowed | None) -> np.ndarray:
        """Rows in rising order that are sure to hold the best `k`."""
        terms = sorted(query, key=lambda term: -term.ceiling)
        # The most that a row can gain from the terms at a place and after it.
        to_come = np.append(np.cumsum([term.ceiling for term in reversed(terms)])[::-1], 0)
        read = int(np.cumsum([len(term.rows) for term in terms]).searchsorted(_SEED_POSTINGS_A_RESULT * k)) or 1
        rows, scores = self._totals(terms[:read], allowed)
        bar = _bar(_scores_of(terms, np.sort(rows[best(scores, 4 * k)])), k)
        # A row with none of these terms cannot reach the bar.
        if (needed := int((to_come[:-1] >= bar).sum())) > read:
            read = needed
            rows, scores = self._totals(terms[:read], allowed, bar - to_come[read])
        for place in range(read, len(terms) + 1):
            bar = max(bar, _bar(scores[scores > bar], k))
            kept = np.flatnonzero(scores >= bar - to_come[place])
            rows, scores = rows[kept], scores[kept]
            if len(rows) <= 4 * k or place == len(terms):
                break
            scores += terms[place].scores_of(rows)
        return rows

    def _totals(self, terms: list[_Term], allowed: Allowed | None, above: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The allowed rows whose sum over these terms is positive and `above` a value, rising, with those sums."""
        rows = np.concatenate([term.rows for term in terms])
        impacts = np.concatenate([term.impacts * term.repeats for term in terms])
        if self._size < 3 * len(rows) + _SMALL_CORPUS:
            scores = np.bincount(rows, impacts)
            rows = np.flatnonzero(scores > max(above, 0)).astype(np.int32)
            scores = scores[rows]
        else:
            order = rows.argsort(kind="stable")
            rows = rows[order]
            is_first = np.concatenate([[True], rows[1:] != rows[:-1]])
            scores = np.bincount(is_first.cumsum(), impacts[order])[1:]
            kept = np.flatnonzero(scores > max(above, 0))
            rows, scores = rows[np.flatnonzero(is_first)[kept]], scores[kept]
        shown = allowed(rows) if allowed else slice(None)
        return rows[shown], scores[shown]


def _scores_of(terms: list[_Term], rows: np.ndarray) -> np.ndarray:
    """Summed in the order of `terms`, as `_totals` sums them, so that both see the same ties."""
    return sum((term.scores_of(rows) for term in terms), np.zeros(len(rows)))


def _bar(scores: np.ndarray, k: int) -> float:
    """A score just below what `k` rows are known to reach."""
    return float(np.partition(scores, -k)[-k]) * (1 - _ROUNDING) if len(scores) >= k else 0.0
