"""A query's candidates, with everything about them that features read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ltr_assets.index.collection import MAIN
from ltr_assets.index.matching import Matches
from ltr_assets.index.vectors import cosines
from ltr_assets.retrieval.retriever import Search


@dataclass(frozen=True)
class NewDocuments:
    """Candidates that came with their own content, and their places among all the candidates."""

    places: np.ndarray
    records: list[Mapping[str, Any]]
    values: np.ndarray
    vectors: np.ndarray


class Candidates:
    """`rows` are rows of the collection, in falling order of id; -1 stands for an id that it lacks."""

    def __init__(self, search: Search, rows: np.ndarray, new: NewDocuments | None = None) -> None:
        self.search, self.rows, self._new = search, rows, new
        self.collection = search.collection
        self._stored = np.maximum(rows, 0)
        self._matches: dict[str, Matches] = {}
        self.vectors = search.retriever.vectors.vectors[self._stored]
        self.values = self.collection.values[self._stored]
        if new:
            self.vectors[new.places], self.values[new.places] = new.vectors, new.values

    def __len__(self) -> int:
        return len(self.rows)

    def matches(self, name: str = MAIN) -> Matches:
        if name not in self._matches:
            terms = self.search.terms(name)
            passages = terms.index.take(self._stored)
            if self._new:
                field, analyzer = self.collection.fields[name], self.collection.analyzer
                texts = [field.terms(analyzer, field.text(record)) for record in self._new.records]
                passages = passages.replaced(self._new.places, terms.index.describe(texts, terms.unseen))
            self._matches[name] = Matches(terms, passages)
        return self._matches[name]

    @cached_property
    def cosine(self) -> np.ndarray:
        return cosines(self.vectors, self.search.query.vector)

    @cached_property
    def records(self) -> list[Mapping[str, Any]]:
        """The documents' columns by name, None where a value is missing."""
        records = self.collection.table.take(self._stored).to_pylist()
        if self._new:
            for place, record in zip(self._new.places, self._new.records, strict=True):
                records[place] = record
        return records
