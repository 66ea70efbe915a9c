"""The part of the history that one request may see. This is where a label could leak into its own features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ltr_assets.history.judged_queries import FOLDS, VALIDATION, History, fold_of
from ltr_assets.index.arrays import best
from ltr_assets.index.vectors.search import cosines
from ltr_assets.index.words.matching import Matches, TermQuery
from ltr_assets.request import Request

NEIGHBOURS = 40
_REGRESSED = 48
_RIDGE = 0.5


@dataclass(frozen=True)
class Neighbours:
    """The judged queries most like a query, with their likeness from 0 to 1 in meaning and in words."""

    rows: np.ndarray
    meaning: np.ndarray
    words: np.ndarray

    @property
    def likeness(self) -> np.ndarray:
        return (self.meaning + self.words) / 2


class VisibleHistory:
    """A training query sees the other training folds, and a validation query all of them.

    A test query sees the validation queries too, and so does a live one. `neighbour_rows` are those that an earlier
    search for this very request found; they spare a second search.
    """

    def __init__(
        self, history: History, request: Request, split: str = "test", neighbour_rows: np.ndarray | None = None
    ) -> None:
        self._history, self._request, self._neighbour_rows = history, request, neighbour_rows
        self._shown_folds = np.ones(FOLDS + 1, bool)
        self._shown_folds[VALIDATION] = split == "test"
        if split == "train":
            self._shown_folds[fold_of(request.query)] = False
        self.query_count = int(history.fold_sizes[self._shown_folds].sum())

    def _is_shown(self, queries: np.ndarray) -> np.ndarray:
        return self._shown_folds[self._history.folds[queries]]

    @cached_property
    def neighbours(self) -> Neighbours:
        history, vector, rows = self._history, self._request.vector, self._neighbour_rows
        terms = TermQuery(history.terms, history.analyzer.query_terms(self._request.query))
        if rows is None:
            allowed = None if self._shown_folds.all() else self._is_shown
            rows = np.union1d(history.vectors.search(vector, NEIGHBOURS, allowed), terms.search(NEIGHBOURS, allowed))
        meaning = self._meaning(cosines(history.vectors.vectors[rows], vector))
        return Neighbours(rows, meaning, Matches(terms, history.terms.take(rows)).tfidf)

    def suggestions(self, k: int) -> list[str]:
        """Ids of the documents that the neighbours found most relevant."""
        return self._history.best_documents(self.neighbours.rows, self.neighbours.likeness**3, k)

    def judgments(self, doc_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every visible judgment of these documents: the document's place, the judged query, and the grade."""
        place, queries, grades = self._history.judgments(doc_ids)
        shown = self._is_shown(queries)
        return place[shown], queries[shown], grades[shown]

    def weights(self, queries: np.ndarray) -> np.ndarray:
        """Three rows for these judged queries: likeness in meaning, in words, and regression weight.

        All three are 0 for a query that is no neighbour.
        """
        neighbours, slots = self.neighbours, np.zeros(len(self._history.folds), np.int32)
        slots[neighbours.rows] = np.arange(1, len(neighbours.rows) + 1)
        weights = np.zeros((3, len(neighbours.rows) + 1))
        weights[:, 1:] = neighbours.meaning, neighbours.words, self._regression_weights()
        return weights[:, slots[queries]]

    def _regression_weights(self) -> np.ndarray:
        """Kernel ridge weights of the neighbours. Unlike plain votes, they count ten near-copies as about one."""
        neighbours = self.neighbours
        closest = best(neighbours.likeness, _REGRESSED)
        rows, weights = neighbours.rows[closest], np.zeros(len(neighbours.rows))
        vectors, texts = self._history.vectors.vectors[rows], self._history.terms.take(rows)
        terms, column = np.unique(texts.terms, return_inverse=True)
        shape = (len(rows), len(terms))
        tfidf = np.bincount(texts.owner * shape[1] + column, texts.weights, shape[0] * shape[1]).reshape(shape)
        meaning, words = self._meaning(np.vecdot(vectors[:, None], vectors)), np.vecdot(tfidf[:, None], tfidf)
        kernel = ((meaning + words) / 2) ** 2 + _RIDGE * np.eye(len(rows))
        weights[closest] = np.linalg.solve(kernel, neighbours.likeness[closest] ** 2)
        return weights

    def _meaning(self, cosine: np.ndarray) -> np.ndarray:
        background = self._history.background_cosine
        return np.maximum((cosine.astype(np.float64) - background) / (1 - background), 0)
