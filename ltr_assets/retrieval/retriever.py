"""From a query to its candidates."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.collection import GRAMS, MAIN, Collection
from ltr_assets.index.matching import TermQuery
from ltr_assets.index.postings import Allowed
from ltr_assets.index.vectors import VectorIndex
from ltr_assets.retrieval.memory import Memory, Neighbours
from ltr_assets.retrieval.query import Query
from ltr_assets.retrieval.timeline import Timeline


@dataclass(frozen=True)
class RetrieverFolders:
    """Where a retriever's parts lie. In a bundle each folder has its field's name."""

    index: Path
    vectors: Path
    memory: Path


class Retriever:
    def __init__(self, folders: RetrieverFolders) -> None:
        plan = read_json(folders.memory / "retrieval.json")
        self.collection = Collection(folders.index)
        self.vectors = VectorIndex(folders.vectors)
        self.memory = Memory(folders.memory) if plan["memory"] else None
        self.timeline = Timeline(**plan["timeline"])
        self.depth: int = plan["depth"]
        self.extra_depth: int = plan["extra_depth"]

    @staticmethod
    def save_plan(folder: Path, settings: Settings, timeline: Timeline, *, memory: bool) -> None:
        extra_depth = 0 if settings.recipe == "classic" else settings.retrieval.extra_depth
        plan = {"depth": settings.retrieval.depth, "extra_depth": extra_depth, "memory": memory}
        write_json(folder / "retrieval.json", plan | {"timeline": asdict(timeline)})


class Search:
    """One query against a retriever. Retrieval and features share what it has worked out."""

    def __init__(self, retriever: Retriever, query: Query) -> None:
        self.retriever, self.query = retriever, query
        self.collection = retriever.collection
        self._words = self.collection.analyzer.terms(query.text)
        self._term_queries: dict[str, TermQuery] = {}
        self.visible, self.visible_count = retriever.memory.visible_to(query) if retriever.memory else (None, 0)

    def terms(self, field: str) -> TermQuery:
        if field not in self._term_queries:
            words = self.collection.analyzer.grams(self.query.text) if field == GRAMS else self._words
            self._term_queries[field] = TermQuery(self.collection.indexes[field], words)
        return self._term_queries[field]

    @cached_property
    def neighbours(self) -> Neighbours | None:
        memory = self.retriever.memory
        return memory.neighbours(self.query, self._words, self.visible) if memory else None

    def retrieve(self) -> tuple[np.ndarray, np.ndarray]:
        """Candidate rows in rising order, and which of them BM25 or cosine found: the baseline's own."""
        retriever, existing = self.retriever, self._existing()
        own = np.union1d(
            self.terms(MAIN).search(retriever.depth, existing),
            retriever.vectors.search(self.query.vector, retriever.depth, existing),
        )
        further = [field.name for field in self.collection.fields.values() if field.searchable and field.name != MAIN]
        found = [own, *(self.terms(name).search(retriever.extra_depth, existing) for name in further)]
        if retriever.memory and self.neighbours:
            suggested = retriever.memory.suggestions(self.neighbours, retriever.extra_depth)
            found.append(suggested[existing(suggested)] if existing else suggested)
        rows = np.unique(np.concatenate(found))
        is_own = np.zeros(len(rows), bool)
        is_own[rows.searchsorted(own)] = True
        return rows, is_own

    def _existing(self) -> Allowed | None:
        if not self.retriever.timeline.hides_future or math.isnan(self.query.day):
            return None
        dates = self.collection.values[:, self.collection.column_named("date")]
        next_day = math.floor(self.query.day) + 1
        return lambda rows: ~(dates[rows] >= next_day)
