"""The history: training and validation queries with their labels, searchable by words and by vector."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy import sparse

from ltr_assets.config import Settings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.arrays import best, gather, load_arrays, save_arrays
from ltr_assets.index.vectors.search import VectorIndex, background_cosine
from ltr_assets.index.words.analyzer import Analyzer
from ltr_assets.index.words.terms import TermIndex
from ltr_assets.schema import among, query_words

MOST_PROBES = 64
"""Every training query searches this index, so probing all of its clusters would take quadratic time."""
FOLDS = 10
VALIDATION = FOLDS
"""The fold that holds the validation queries."""


def fold_of(query: str) -> int:
    """A training query's fold. Duplicates share one."""
    return zlib.crc32(query_words(query).encode()) % FOLDS


def build_history(
    queries: pd.DataFrame,
    vectors: np.ndarray,
    judgments: pd.DataFrame,
    analyzer: Analyzer,
    folder: Path,
    settings: Settings,
) -> None:
    """Store the training and validation queries among `queries`, which has a `split` column."""
    remembered = queries["split"].isin(["train", "validation"]).to_numpy()
    queries, vectors = queries[remembered], vectors[remembered]
    judgments = judgments[among(judgments["query_id"], queries["query_id"])]
    # In falling order, so that a tie between two documents goes to the greater id here too.
    doc_ids = pd.Index(judgments["doc_id"].unique(), name="doc_id").sort_values(ascending=False)
    cells = pd.Index(queries["query_id"]).get_indexer(judgments["query_id"]), doc_ids.get_indexer(judgments["doc_id"])
    by_query = sparse.csr_array((judgments["relevance"].to_numpy(), cells), shape=(len(queries), len(doc_ids)))
    by_document = by_query.tocsc()
    save_arrays(
        folder,
        fold=np.where(queries["split"] == "train", [fold_of(text) for text in queries["query"]], VALIDATION),
        query_offsets=by_query.indptr.astype(np.int64),
        query_documents=by_query.indices,
        query_grades=by_query.data,
        document_offsets=by_document.indptr.astype(np.int64),
        document_queries=by_document.indices,
        document_grades=by_document.data,
    )
    doc_ids.to_frame().to_parquet(folder / "documents.parquet", index=False)
    TermIndex.build(map(analyzer.terms, queries["query"]), folder / "terms", settings.text, searchable=True)
    VectorIndex.build(vectors, folder / "vectors", settings.retrieval, MOST_PROBES)
    write_json(folder / "memory.json", {"background_cosine": background_cosine(vectors)})


class History:
    """It holds every stored label, so features read it only through `VisibleHistory`. Judged queries go by row."""

    def __init__(self, folder: Path, analyzer: Analyzer) -> None:
        self._arrays = load_arrays(folder)
        self._doc_ids = pq.ParquetFile(folder / "documents.parquet").read(["doc_id"])[0].to_pylist()
        self._place_of = {doc_id: place for place, doc_id in enumerate(self._doc_ids)}
        self.analyzer = analyzer
        self.terms, self.vectors = TermIndex(folder / "terms"), VectorIndex(folder / "vectors")
        self.background_cosine: float = read_json(folder / "memory.json")["background_cosine"]
        self.folds = self._arrays["fold"]
        self.fold_sizes = np.bincount(self.folds, minlength=FOLDS + 1)

    def best_documents(self, queries: np.ndarray, weights: np.ndarray, k: int) -> list[str]:
        """The `k` documents with the highest weighted sum of grades from these judged queries."""
        positions, lengths = gather(self._arrays["query_offsets"], queries)
        documents, place = np.unique(self._arrays["query_documents"][positions], return_inverse=True)
        votes = np.bincount(place, self._arrays["query_grades"][positions] * weights.repeat(lengths))
        chosen = best(votes, k)
        return [self._doc_ids[document] for document in documents[chosen[votes[chosen] > 0]]]

    def judgments(self, doc_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every judgment of these documents: the document's place among them, the judged query, and the grade."""
        documents = np.array([self._place_of.get(doc_id, -1) for doc_id in doc_ids.tolist()], np.intp)
        known = np.flatnonzero(documents >= 0)
        positions, lengths = gather(self._arrays["document_offsets"], documents[known])
        queries = self._arrays["document_queries"][positions].astype(np.intp)
        return known.repeat(lengths), queries, self._arrays["document_grades"][positions]
