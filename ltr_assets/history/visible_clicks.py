"""The clicks that one request may see: those before one time."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ltr_assets.history.clicks import ClickHistory
from ltr_assets.history.tally import HALF_LIVES, MEASURES
from ltr_assets.index.arrays import best
from ltr_assets.schema import query_identity
from ltr_assets.sources.cells import spelled

_SUMS = (len(MEASURES), len(HALF_LIVES))


class _Related(NamedTuple):
    """The documents seen with a query or with similar ones, in rising order, and their sums for each of the two."""

    documents: np.ndarray
    sums: np.ndarray
    likeness: float


class VisibleClicks:
    """`until` is one of the history's times; by default its last, as for a live request."""

    def __init__(self, history: ClickHistory, query: str, until: np.datetime64 | None = None) -> None:
        self._history, self._query = history, query_identity(query)
        self._step = len(history.times) - 1 if until is None else int(history.times.searchsorted(until, "right")) - 1
        assert self._step >= 0, "the history was not built for a time this early"
        self._number = history.query_numbers.get(self._query, -1)

    @property
    def likeness(self) -> float:
        """How like the query the nearest other clicked query is, from 0 to 1."""
        return self._related.likeness

    @property
    def query_clicks(self) -> float:
        """All past clicks of the query."""
        return float(self._related.sums[:, 0, 0, -1].sum())

    def sums(self, doc_ids: np.ndarray) -> np.ndarray:
        """An array of scope (the query, similar queries, all queries), measure, half-life and candidate."""
        numbers, related = self._numbers(doc_ids), self._related
        sums = np.zeros((len(numbers), 3, *_SUMS), np.float32)
        places = related.documents.searchsorted(numbers)
        found = related.documents.searchsorted(numbers, "right") > places
        sums[found, :2] = related.sums[places[found]]
        sums[:, 2] = self._history.by_document.at(0, numbers, self._step)
        if not self._query:  # searches without a query may have shown every document, so they are only looked up
            sums[:, 0] = self._history.by_query.at(self._number, numbers, self._step)
        return np.ascontiguousarray(sums.transpose(1, 2, 3, 0))

    def clicks_ever(self, doc_ids: np.ndarray) -> np.ndarray:
        """Two rows of `sums`, without its search for similar queries: clicks for the query, and for all queries."""
        numbers, history = self._numbers(doc_ids), self._history
        found = history.by_query.at(self._number, numbers, self._step), history.by_document.at(0, numbers, self._step)
        return np.array(found)[:, :, 0, -1]

    def in_context(self, name: str, value: Any, doc_ids: np.ndarray) -> np.ndarray:
        """Measure, half-life and candidate, over the searches that had this value of a context column."""
        if name not in self._history.by_context:
            return np.zeros((*_SUMS, len(doc_ids)), np.float32)
        tally, scopes = self._history.by_context[name]
        return tally.at(scopes.get(spelled(value), -1), self._numbers(doc_ids), self._step).transpose(1, 2, 0)

    def suggestions(self, k: int) -> list[str]:
        """Ids of the most clicked documents: for the query ever, for it and similar ones of late, and overall."""
        documents, sums, _ = self._related
        # Popular documents are found anew at only a few of training's many times, since that scans them all.
        times = len(self._history.times)
        found = [self._history.popular(self._step - self._step % (1 + times // 256))[:k]]
        for clicks in (sums[:, 0, 0, -1], sums[:, :, 0, 1].sum(axis=1)):
            top = best(clicks, k)
            found.append(documents[top[clicks[top] > 0]])
        return [self._history.doc_ids[number] for number in np.unique(np.concatenate(found)).tolist()]

    def _numbers(self, doc_ids: np.ndarray) -> np.ndarray:
        known = self._history.document_numbers
        return np.array([known.get(doc_id, -1) for doc_id in doc_ids.tolist()], np.int64)

    @cached_property
    def _related(self) -> _Related:
        history = self._history
        known = int(history.first_steps.searchsorted(self._step, "right"))
        similar, likeness = history.similar.search(self._query, known, self._number)
        scopes = np.append(self._number if self._query else -1, similar).astype(np.int64)
        place, documents, sums = history.by_query.of_scopes(scopes, self._step)
        # A similar query counts by its likeness, and only a little by its traffic.
        clicks = np.bincount(place, sums[:, 0, -1], len(scopes))
        weights = np.append(1, likeness**4 / (clicks[1:] + 1) ** 0.75)
        documents, row = np.unique(documents, return_inverse=True)
        width = _SUMS[0] * _SUMS[1]
        cells = ((2 * row + (place > 0)) * width)[:, None] + np.arange(width)
        totals = np.bincount(cells.ravel(), (sums * weights[place, None, None]).ravel(), 2 * width * len(documents))
        return _Related(documents, totals.reshape(-1, 2, *_SUMS), float(likeness.max(initial=0)))
