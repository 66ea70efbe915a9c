"""Judged queries and their labels, searchable by likeness to a new query.

This is where a label could leak into its own features, so `Memory.visible_to` alone decides who sees what.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ltr_assets.config import Settings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.arrays import best, gather, load_arrays, save_arrays
from ltr_assets.index.collection import Collection
from ltr_assets.index.matching import Matches, TermQuery
from ltr_assets.index.postings import Allowed
from ltr_assets.index.terms import TermIndex
from ltr_assets.index.vectors import VectorIndex, background_cosine, cosines
from ltr_assets.retrieval.query import Query
from ltr_assets.schema import query_words

FOLDS = 10
NEIGHBOURS = 40
_REGRESSED = 48
_RIDGE = 0.5
_VALIDATION = FOLDS


@dataclass(frozen=True)
class Neighbours:
    """The judged queries most like a query, with their likeness from 0 to 1 in meaning and in words."""

    rows: np.ndarray
    meaning: np.ndarray
    words: np.ndarray

    @property
    def likeness(self) -> np.ndarray:
        return (self.meaning + self.words) / 2


class Memory:
    def __init__(self, folder: Path) -> None:
        self._arrays = load_arrays(folder)
        self._terms = TermIndex(folder / "terms")
        self._vectors = VectorIndex(folder / "vectors")
        self._background = read_json(folder / "memory.json")["background_cosine"]
        self._fold = self._arrays["fold"]
        self._fold_sizes = np.bincount(self._fold, minlength=FOLDS + 1)

    def __len__(self) -> int:
        return len(self._fold)

    @classmethod
    def build(
        cls,
        queries: pd.DataFrame,
        vectors: np.ndarray,
        judgments: pd.DataFrame,
        collection: Collection,
        folder: Path,
        settings: Settings,
    ) -> Self:
        """Remember the training and validation queries among `queries`, which has a `split` column."""
        remembered = queries["split"].isin(["train", "validation"]).to_numpy()
        queries, vectors = queries[remembered], vectors[remembered]
        query_rows = pd.Index(queries["query_id"]).get_indexer(judgments["query_id"])
        doc_rows = pd.Index(collection.ids, dtype="str").get_indexer(judgments["doc_id"])
        kept = (query_rows >= 0) & (doc_rows >= 0)
        grades = judgments["relevance"].to_numpy()[kept]
        shape = (len(queries), len(collection.ids))
        by_query = sparse.csr_array((grades, (query_rows[kept], doc_rows[kept])), shape=shape)
        by_document = by_query.tocsc()
        save_arrays(
            folder,
            fold=np.where(queries["split"] == "train", [_fold_of(text) for text in queries["query"]], _VALIDATION),
            query_offsets=by_query.indptr.astype(np.int64),
            query_documents=by_query.indices,
            query_grades=by_query.data,
            document_offsets=by_document.indptr.astype(np.int64),
            document_queries=by_document.indices,
            document_grades=by_document.data,
        )
        TermIndex.build(
            map(collection.analyzer.terms, queries["query"]), folder / "terms", settings.text, searchable=True
        )
        VectorIndex.build(vectors, folder / "vectors", settings.retrieval)
        write_json(folder / "memory.json", {"background_cosine": background_cosine(vectors)})
        return cls(folder)

    def visible_to(self, query: Query) -> tuple[Allowed | None, int]:
        """Which judged queries this one may learn from (None for all), and how many those are.

        A training query sees the other training folds; duplicates share a fold. A validation query sees all
        training queries. A test or live query also sees the validation queries.
        """
        if query.split == "test":
            return None, len(self)
        shown = np.arange(FOLDS + 1) != _VALIDATION
        if query.split == "train":
            shown[_fold_of(query.text)] = False
        return lambda rows: shown[self._fold[rows]], int(self._fold_sizes[shown].sum())

    def neighbours(self, query: Query, words: list[str], allowed: Allowed | None) -> Neighbours:
        terms, rows = TermQuery(self._terms, words), query.neighbours
        if rows is None:
            by_meaning = self._vectors.search(query.vector, NEIGHBOURS, allowed)
            rows = np.union1d(by_meaning, terms.search(NEIGHBOURS, allowed))
        meaning = self._meaning(cosines(self._vectors.vectors[rows], query.vector))
        return Neighbours(rows, meaning, Matches(terms, self._terms.take(rows)).tfidf)

    def regression_weights(self, neighbours: Neighbours) -> np.ndarray:
        """Kernel ridge weights of the neighbours. Unlike plain votes, they count ten near-copies as about one."""
        closest = best(neighbours.likeness, _REGRESSED)
        rows, weights = neighbours.rows[closest], np.zeros(len(neighbours.rows))
        vectors, texts = self._vectors.vectors[rows], self._terms.take(rows)
        terms, column = np.unique(texts.terms, return_inverse=True)
        shape = (len(rows), len(terms))
        tfidf = np.bincount(texts.owner * shape[1] + column, texts.weights, shape[0] * shape[1]).reshape(shape)
        meaning, words = self._meaning(np.vecdot(vectors[:, None], vectors)), np.vecdot(tfidf[:, None], tfidf)
        kernel = ((meaning + words) / 2) ** 2 + _RIDGE * np.eye(len(rows))
        weights[closest] = np.linalg.solve(kernel, neighbours.likeness[closest] ** 2)
        return weights

    def _meaning(self, cosine: np.ndarray) -> np.ndarray:
        return np.maximum((cosine.astype(np.float64) - self._background) / (1 - self._background), 0)

    def suggestions(self, neighbours: Neighbours, k: int) -> np.ndarray:
        """The documents that the neighbours found most relevant."""
        positions, lengths = gather(self._arrays["query_offsets"], neighbours.rows)
        documents, place = np.unique(self._arrays["query_documents"][positions], return_inverse=True)
        votes = np.bincount(place, self._arrays["query_grades"][positions] * (neighbours.likeness**3).repeat(lengths))
        chosen = best(votes, k)
        return documents[chosen[votes[chosen] > 0]]

    def history(self, documents: np.ndarray, allowed: Allowed | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The visible judgments of documents (rows; -1 for a new one): place in `documents`, judged query, grade."""
        known = np.flatnonzero(documents >= 0)
        positions, lengths = gather(self._arrays["document_offsets"], documents[known])
        place, queries = known.repeat(lengths), self._arrays["document_queries"][positions].astype(np.intp)
        shown = allowed(queries) if allowed else slice(None)
        return place[shown], queries[shown], self._arrays["document_grades"][positions][shown]


def _fold_of(text: str) -> int:
    return zlib.crc32(query_words(text).encode()) % FOLDS
