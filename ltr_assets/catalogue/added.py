"""A bundle's indexes with further texts after their own rows.

The bundle's IDF and mean lengths score the added texts too, as they score a document that is passed in.
"""

import heapq
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

from ltr_assets.index.arrays import Allowed, best, gather, offsets_of
from ltr_assets.index.vectors.search import VectorIndex, cosines
from ltr_assets.index.words.postings import Postings
from ltr_assets.index.words.terms import Passages, TermIndex

_CENTRE_SAMPLE = 1000
_SHORTLIST_A_RESULT = 10
_LEAST_SIGNS = 256  # fewer tell too little, and short vectors are quick to scan anyway


class AddedTerms:
    """Stands in for one field's `TermIndex`. `ids` has the id of every row, for ties."""

    def __init__(self, stored: TermIndex, ids: np.ndarray, *, searchable: bool) -> None:
        self._stored, self._first, self._ids, self._searchable = stored, len(ids), ids, searchable
        self._numbering = stored
        self._added = stored.describe([], {})
        self._offsets = offsets_of(self._added.lengths)
        self._postings: Postings

    def extended(self, texts: Sequence[Sequence[str]], ids: np.ndarray) -> Self:
        grown, unseen = copy(self), dict[str, int]()
        more, added = self._numbering.describe(texts, unseen), self._added
        if unseen:
            grown._numbering = copy(self._numbering)
            grown._numbering.vocabulary = self._numbering.vocabulary | unseen
        parts = ((added.terms, more.terms), (added.weights, more.weights), (added.lengths, more.lengths))
        grown._added, grown._ids = Passages(*map(np.concatenate, parts)), ids
        grown._offsets = offsets_of(grown._added.lengths)
        if self._searchable:
            grown._postings = grown._added_postings()
        return grown

    def __getattr__(self, name: str) -> Any:
        """The vocabulary and the statistics are the stored index's, with the added terms numbered after its own."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._numbering, name)

    @property
    def postings(self) -> Self:
        return self

    def take(self, rows: np.ndarray) -> Passages:
        is_added = rows >= self._first
        stored = self._stored.take(rows[~is_added])
        if len(stored.lengths) == len(rows):
            return stored
        positions, added_lengths = gather(self._offsets, rows[is_added] - self._first)
        lengths = _interleaved(is_added, added_lengths, stored.lengths)
        in_added = is_added.repeat(lengths)
        terms = _interleaved(in_added, self._added.terms[positions], stored.terms)
        return Passages(terms, _interleaved(in_added, self._added.weights[positions], stored.weights), lengths)

    def search(self, terms: np.ndarray, repeats: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        scores = np.concatenate([part.scores(terms, repeats) for part in (self._stored.postings, self._postings)])
        rows = np.flatnonzero(scores > 0)
        rows = rows[allowed(rows)] if allowed else rows
        return _best_rows(rows, scores[rows], k, self._first, self._ids)

    def _added_postings(self) -> Postings:
        added, shape = self._added, (len(self._added.lengths), len(self._numbering.vocabulary) + 1)
        matrix = sparse.csr_array((np.ones(len(added.terms), np.float32), added.terms, self._offsets), shape).tocsc()
        matrix.sum_duplicates()
        terms = np.arange(shape[1]).repeat(np.diff(matrix.indptr))[:, None]
        lengths = self._stored.text_lengths(added)[matrix.indices]
        impacts = self._stored.bm25(terms, np.ones(1), matrix.data[:, None], lengths).astype(np.float32)
        return Postings(matrix.indptr, matrix.indices, impacts, shape[0])


class AddedVectors:
    """Stands in for a `VectorIndex`.

    Of many added vectors, only those are scored whose signs agree most with the query's. Signs take a 32nd of the
    memory, and scanning memory is what a search spends its time on.
    """

    def __init__(self, stored: VectorIndex, ids: np.ndarray) -> None:
        self._stored, self._ids, self._first = stored, ids, len(ids)
        # Signs are taken around the mean, since some encoders put all vectors on one side.
        self._centre = stored.vectors[:: 1 + len(ids) // _CENTRE_SAMPLE].mean(axis=0)
        self._added = stored.vectors[:0]
        self._signs = self._signs_of(self._added)

    def extended(self, vectors: np.ndarray, ids: np.ndarray) -> Self:
        grown = copy(self)
        grown._added, grown._ids = np.concatenate([self._added, vectors]), ids
        grown._signs = np.ascontiguousarray(np.hstack([self._signs, self._signs_of(vectors)]))
        return grown

    def take(self, rows: np.ndarray) -> np.ndarray:
        is_added = rows >= self._first
        return _interleaved(is_added, self._added[rows[is_added] - self._first], self._stored.take(rows[~is_added]))

    def search(self, vector: np.ndarray, k: int, allowed: Allowed | None = None) -> np.ndarray:
        stored, added = np.sort(self._stored.search(vector, k, allowed)), np.arange(len(self._added))
        added = added[allowed(added + self._first)] if allowed else added
        if len(added) > 2 * (wanted := _SHORTLIST_A_RESULT * k) and len(vector) >= _LEAST_SIGNS:
            distances = np.bitwise_count(self._signs ^ self._signs_of(vector[None])).sum(axis=0, dtype=np.int32)[added]
            added = added[distances <= np.partition(distances, wanted)[wanted]]
        scores = np.concatenate([cosines(self._stored.take(stored), vector), cosines(self._added[added], vector)])
        return _best_rows(np.concatenate([stored, added + self._first]), scores, k, self._first, self._ids)

    def _signs_of(self, vectors: np.ndarray) -> np.ndarray:
        """One column of 64-bit words for each vector."""
        signs = np.zeros((len(vectors), len(self._centre) + -len(self._centre) % 64), bool)
        signs[:, : len(self._centre)] = vectors > self._centre
        return np.packbits(signs, axis=1).view(np.uint64).T


def _interleaved(is_added: np.ndarray, added: np.ndarray, stored: np.ndarray) -> np.ndarray:
    merged = np.empty((len(is_added), *stored.shape[1:]), stored.dtype)
    merged[is_added], merged[~is_added] = added, stored
    return merged


def _best_rows(rows: np.ndarray, scores: np.ndarray, k: int, first_added: int, ids: np.ndarray) -> np.ndarray:
    """The best `k` of the rising `rows`. A tie for the last place goes to the greater id, in any order of writes."""
    top = best(scores, k)
    if not len(top) or np.count_nonzero(scores >= scores[top[-1]]) == len(top):
        return rows[top]
    is_tied = scores[top] == scores[top[-1]]
    tied = {*rows[top[is_tied]].tolist(), *rows[(scores == scores[top[-1]]) & (rows >= first_added)].tolist()}
    return np.concatenate([rows[top[~is_tied]], heapq.nlargest(is_tied.sum(), tied, key=ids.__getitem__)])
