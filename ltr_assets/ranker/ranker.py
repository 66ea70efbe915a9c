"""Ranking with a bundle."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.index.arrays import best
from ltr_assets.learners import load_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.request import Candidate, FeatureRows, read_request
from ltr_assets.ranker.table_rows import TableRows
from ltr_assets.ranker.text_rows import TextRows
from ltr_assets.retrieval.hybrid import OWN, UNRANKED, Baseline

RETRIEVED_RESULTS = 10


class Result(dict[str, Any]):
    """One ranked document. Its keys, `doc_id` and `score` among them, can be read as attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class BundleRanker:
    """Gives the scores that the evaluation saw. Safe across threads."""

    def __init__(self, folder: Path) -> None:
        self.bundle = Bundle.open(folder)
        about = self.bundle.about
        self.feature_names: list[str] = list(about["features"])
        self.model = load_model(folder)
        self.baseline = Baseline(**about["baseline"])
        self._table = TableRows(about["columns"])
        self._text = TextRows(folder, self.feature_names) if about["kind"] == "text" else None

    def rank_query(
        self,
        query: str,
        candidates: Iterable[Candidate] | None = None,
        k: int | None = None,
        *,
        date: Any = None,
        vector: Any = None,
    ) -> list[Result]:
        """Results, best first: all of the given candidates or 10 retrieved ones, unless `k` says how many.

        A candidate is a known id or a document as a mapping. `date` is when the query was asked, by default now.
        `vector` is the query's own, for a model that was trained on supplied vectors.
        """
        rows, k = self._rows(query, candidates, k, date, vector)
        return _results(rows, self.model.predict(rows.matrix), k)

    def rank_many(
        self,
        queries: Iterable[str],
        candidates: Iterable[Iterable[Candidate] | None] | None = None,
        k: int | None = None,
        *,
        dates: Iterable[Any] | None = None,
        vectors: Iterable[Any] | None = None,
    ) -> list[list[Result]]:
        """`rank_query` for each query; `candidates`, `dates` and `vectors` have one entry a query."""
        if isinstance(queries, str):
            raise InputError("rank_many takes a list of queries. For a single one, call rank_query.")
        texts = list(queries)
        extras = [[None] * len(texts) if extra is None else list(extra) for extra in (candidates, dates, vectors)]
        if any(len(extra) != len(texts) for extra in extras):
            raise InputError(
                f"There are {len(texts)} queries. Give as many candidate lists, dates and vectors, or none."
            )
        return [
            self.rank_query(text, given, k, date=date, vector=vector)
            for text, given, date, vector in zip(texts, *extras, strict=True)
        ]

    def explain(
        self,
        query: str,
        candidates: Iterable[Candidate] | None = None,
        k: int | None = None,
        *,
        date: Any = None,
        vector: Any = None,
    ) -> list[Result]:
        """The results of `rank_query`, each with its reasons.

        `features` maps each name to its value (None if missing), and `contributions` to its part of the score,
        largest first. With `bias`, the contributions add up to the score.
        """
        rows, k = self._rows(query, candidates, k, date, vector)
        scores = self.model.predict(rows.matrix)
        results, matrix = _results(rows, scores, k), rows.matrix[best(scores, k)]
        for result, values, parts in zip(results, matrix.tolist(), self.model.contributions(matrix), strict=True):
            named = dict(zip(self.feature_names, values, strict=True))
            shares = dict(zip(self.feature_names, parts[:-1].tolist(), strict=True))
            result["features"] = {name: None if np.isnan(value) else value for name, value in named.items()}
            result["contributions"] = dict(sorted(shares.items(), key=lambda share: -abs(share[1])))
            result["bias"] = float(parts[-1])
        return results

    def rank_baseline(
        self,
        query: str,
        candidates: Iterable[Candidate] | None = None,
        k: int | None = None,
        *,
        date: Any = None,
        vector: Any = None,
    ) -> list[Result]:
        """As `rank_query`, by the baseline that the model was compared with."""
        rows, k = self._rows(query, candidates, k, date, vector)
        signals = dict(zip(self.feature_names, rows.matrix.T, strict=True)) | {OWN: rows.own}
        results = _results(rows, self.baseline.scores(signals, np.array([len(rows.ids)])), k)
        return [result for result in results if result.score > UNRANKED]

    def score_rows(self, table: pd.DataFrame) -> np.ndarray:
        """One score for each row of a feature table. Columns are found by name."""
        return self.model.predict(self._table.matrix(table))

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The stored columns of those ids that the bundle's corpus holds."""
        if not self._text:
            return {}
        collection = self._text.collection
        rows = np.array([collection.row_of[doc_id] for doc_id in doc_ids if doc_id in collection.row_of], np.intp)
        return {document["doc_id"]: document for document in collection.table.take(rows).to_pylist()}

    def _rows(
        self, query: str, candidates: Iterable[Candidate] | None, k: int | None, date: Any, vector: Any
    ) -> tuple[FeatureRows, int]:
        if k is not None and (not isinstance(k, Integral) or isinstance(k, bool) or k < 0):
            raise InputError(f"k is {k!r:.40}. Give the number of results as a whole number, or leave it out.")
        rows = (self._text or self._table).rows(read_request(query, candidates, date, vector))
        if k is None:
            k = RETRIEVED_RESULTS if candidates is None else len(rows.ids)
        return rows, min(int(k), len(rows.ids))


def _results(rows: FeatureRows, scores: np.ndarray, k: int) -> list[Result]:
    top = best(scores, k)
    return [
        Result(doc_id=doc_id, score=score) for doc_id, score in zip(rows.ids[top], scores[top].tolist(), strict=True)
    ]
