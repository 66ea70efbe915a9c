"""Matches a query's terms against the texts of one field."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ltr_assets.index.arrays import Allowed
from ltr_assets.index.words.terms import Passages, TermIndex


class TermQuery:
    """A query's distinct terms, in order of first use, numbered by one field's vocabulary."""

    def __init__(self, index: TermIndex, words: Sequence[str]) -> None:
        self.index = index
        self.unseen: dict[str, int] = {}
        counted = Counter(words)
        self.terms = np.array(index.number(counted, self.unseen), np.intp)
        self.repeats = np.fromiter(counted.values(), np.intp, len(counted))
        self.idf = index.idf(self.terms)

    @property
    def size(self) -> int:
        """One more than any term id in use."""
        return len(self.index.vocabulary) + len(self.unseen)

    def search(self, k: int, allowed: Allowed | None = None) -> np.ndarray:
        return self.index.postings.search(self.terms, self.repeats, k, allowed) if len(self.terms) else self.terms


class Matches:
    """Where a query's terms occur in some texts. `bm25` and `tfidf` have one score for each text.

    For each occurrence, `positions` has its place in `passages.terms`, `slot` its query term and `owner` its text.
    """

    def __init__(self, query: TermQuery, passages: Passages) -> None:
        self.query, self.passages = query, passages
        slots = np.zeros(query.size, np.int32)
        slots[query.terms] = np.arange(1, len(query.terms) + 1)
        found = slots[passages.terms]
        self.positions = found.nonzero()[0]
        self.slot = found[self.positions] - 1
        self.owner = passages.owner[self.positions]

    def totals(self, values: np.ndarray, owner: np.ndarray | None = None) -> np.ndarray:
        """Sum the values of the occurrences for each text."""
        return np.bincount(self.owner if owner is None else owner, values, minlength=len(self.passages.lengths))

    @cached_property
    def counts(self) -> np.ndarray:
        shape = (len(self.passages.lengths), len(self.query.terms))
        return np.bincount(self.owner * shape[1] + self.slot, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.query.index.text_lengths(self.passages)

    @cached_property
    def bm25(self) -> np.ndarray:
        return self.query.index.bm25(self.query.terms, self.query.repeats, self.counts, self.lengths)

    @cached_property
    def tfidf(self) -> np.ndarray:
        """Cosine of the TF-IDF vectors."""
        weights = (1 + np.log(self.query.repeats)) * self.query.idf
        length = math.sqrt(weights @ weights) or 1
        return self.totals(weights[self.slot] * self.passages.weights[self.positions]) / length
