"""Ranking with a bundle."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.index.arrays import best
from ltr_assets.learners import load_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.ranker.request import Candidate, FeatureRows, RequestReader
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
        self.model.predict(np.zeros((1, len(self.feature_names)), np.float32))  # loads it now, not on the first query
        self.baseline = Baseline(**about["baseline"])
        self._table = TableRows({name: about["columns"][name] for name in self.feature_names})
        self._text = TextRows(folder, self.feature_names) if about["kind"] == "text" else None
        mapped = about["settings"].get("data", {}).get("columns", {})
        self._reader = RequestReader((self._text or self._table).columns, mapped)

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
        for result, values, parts in zip(results, matrix, self.model.contributions(matrix), strict=True):
            result |= _reasons(self.feature_names, values, parts[:-1], parts[-1])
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
        """As `explain`, by the baseline that the model was compared with."""
        rows, k = self._rows(query, candidates, k, date, vector)
        signals = dict(zip(self.feature_names, rows.matrix.T, strict=True)) | {OWN: rows.own}
        group, weights = np.array([len(rows.ids)]), self.baseline.weights
        scores = self.baseline.scores(signals, group)
        values = np.array([signals[name] for name in weights]).T
        parts = np.array(self.baseline.parts(signals, group)).T
        results = _results(rows, scores, min(k, int((scores > UNRANKED).sum())))
        for result, row in zip(results, best(scores, len(results)), strict=True):
            result |= _reasons(list(weights), values[row], parts[row], 0.0)
        return results

    def score_rows(self, table: pd.DataFrame) -> np.ndarray:
        """One score for each row of a feature table. Columns are found by name."""
        return self.model.predict(self._table.matrix(table))

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        """The stored columns of those ids that the bundle's corpus holds."""
        return self._text.documents(doc_ids) if self._text else {}

    def warm_up(self) -> None:
        """Rank once and read what is otherwise read on first use. After this the bundle's folder may be deleted."""
        if self._text:
            self.model.predict(self._text.warm_up(min(self.bundle.trained_queries, default="")).matrix)

    def _rows(
        self, query: str, candidates: Iterable[Candidate] | None, k: int | None, date: Any, vector: Any
    ) -> tuple[FeatureRows, int]:
        if k is not None and (not isinstance(k, Integral) or isinstance(k, bool) or k < 0):
            raise InputError(f"k is {k!r:.40}. Give the number of results as a whole number, or leave it out.")
        request = self._reader.read(query, candidates, date, vector)
        rows = (self._text or self._table).rows(request)
        if request.places:
            rows = replace(rows, places=request.places)
        if k is None:
            k = RETRIEVED_RESULTS if candidates is None else len(rows.ids)
        return rows, min(int(k), len(rows.ids))


def _results(rows: FeatureRows, scores: np.ndarray, k: int) -> list[Result]:
    top = best(scores, k)
    ranked = zip(rows.ids[top], scores[top].tolist(), strict=True)
    results = [Result(doc_id=doc_id, score=score) for doc_id, score in ranked]
    for result in results if rows.places else ():
        if result["doc_id"] in rows.places:
            result["index"] = rows.places[result["doc_id"]]
    return results


def _reasons(names: list[str], values: np.ndarray, parts: np.ndarray, bias: float) -> dict[str, Any]:
    shares = zip(names, parts.tolist(), strict=True)
    return {
        "features": {
            name: float(value) if np.isfinite(value) else None for name, value in zip(names, values, strict=True)
        },
        "contributions": dict(sorted(shares, key=lambda share: -abs(share[1]))),
        "bias": float(bias),
    }
