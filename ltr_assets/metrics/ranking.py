"""NDCG, MRR, MAP and precision for many queries at once.

A run has `query_id`, `doc_id` and a score column, one row a pair; judgments have `query_id`, `doc_id` and
`relevance`. Every judged query gets a value, 0 where it has no results. Ties go to the greater `doc_id` as text.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError, suggest

METRICS = ("ndcg@1", "ndcg@5", "ndcg@10", "mrr", "map", "p@10")


def gains(relevance: ArrayLike, gain: Gain = "exponential") -> np.ndarray:
    """The gain of each grade: 2^grade - 1, or the grade itself if `gain` is linear.

    >>> gains([0, 1, 3]).tolist()
    [0.0, 1.0, 7.0]
    """
    grades = np.maximum(np.asarray(relevance, dtype=np.float64), 0)
    return np.exp2(grades) - 1 if gain == "exponential" else grades


def discounts(ranks: np.ndarray, k: int | None) -> np.ndarray:
    """The weight of each rank, counted from 1; 0 below the top `k`."""
    return np.where(ranks <= (k or np.inf), 1 / np.log2(ranks + 1), 0)


class Hits:
    """The relevant results of many queries, ranked by score. Every metric is a sum over them.

    `query` numbers each row's query from 0, and `worth` is each row's gain. Each method gives one value for each of the
    first `queries` numbers. Ties go to the greater of `docs`, or without them to the earlier row.
    """

    def __init__(
        self, query: np.ndarray, worth: np.ndarray, scores: ArrayLike, queries: int, docs: pa.Array | None = None
    ) -> None:
        order = _ranked_order(query, scores, docs)
        query, worth = query[order], worth[order]
        relevant = worth > 0
        self.query, self.worth, self.rank = query[relevant], worth[relevant], _positions(query)[relevant]
        self.found = _positions(self.query)  # how many relevant results there are down to this one
        self.queries = queries

    def total(self, values: np.ndarray | float, k: int | None = None) -> np.ndarray:
        """The sum of `values` over each query's hits in the top `k`."""
        return np.bincount(self.query, np.where(self.rank <= (k or np.inf), values, 0), self.queries)[: self.queries]

    def dcg(self, k: int | None) -> np.ndarray:
        return self.total(self.worth * discounts(self.rank, k))

    def ndcg(self, ideal: "Hits", k: int | None) -> np.ndarray:
        return _share(self.dcg(k), ideal.dcg(k))


def one_query(worth: np.ndarray) -> Hits:
    """The hits of one query whose gains are in ranked order already."""
    return Hits(np.zeros(len(worth), int), worth, np.zeros(len(worth)), 1)


def ranked_ndcg(
    labels: Sequence[float], *, unretrieved: Sequence[float] = (), k: int = 10, gain: Gain = "exponential"
) -> float:
    """NDCG of one query from its grades in ranked order.

    >>> round(ranked_ndcg([1, 3]), 4)
    0.7098
    """
    ideal = one_query(gains(sorted([*labels, *unretrieved], reverse=True), gain))
    return float(one_query(gains(labels, gain)).ndcg(ideal, k)[0])


class JudgedRun:
    """The rows of a run joined to their judgments once, so that many scorings of those rows are cheap.

    `relevance` is each row's grade, 0 if unjudged. `repeated_rows` list a pair for a second time, and get the grade 0.
    """

    def __init__(self, run: pd.DataFrame, judgments: pd.DataFrame, *, gain: Gain = "exponential") -> None:
        self._docs = _text(run["doc_id"])
        self.query_ids = pd.Index(_text(judgments["query_id"]).unique().to_pandas(), name="query_id")
        # With the judgments first, the judged queries get the numbers of their places in `query_ids`.
        query, doc = (_numbered(judgments[name], run[name]) for name in ("query_id", "doc_id"))
        pair, judged = pd.factorize(query * len(doc) + doc)[0], len(judgments)
        grades, grade_of_pair = np.fmax(judgments["relevance"].to_numpy(np.float64), 0), np.zeros(len(pair))
        np.maximum.at(grade_of_pair, pair[:judged], grades)
        repeated = pd.Index(pair[judged:]).duplicated()
        self.repeated_rows = np.flatnonzero(repeated)
        self.relevance = np.where(repeated, 0, grade_of_pair[pair[judged:]])
        self._query, self._worth = query[judged:], gains(self.relevance, gain)
        self._ideal = Hits(query[:judged], gains(grades, gain), grades, len(self.query_ids))

    def ndcg(self, scores: ArrayLike, *, k: int = 10) -> np.ndarray:
        """One value for each of `query_ids`."""
        return self._hits(scores).ndcg(self._ideal, k)

    def metrics(self, scores: ArrayLike, names: Sequence[str] = METRICS) -> pd.DataFrame:
        """One row a judged query, one column a metric: `ndcg`, `mrr`, `map`, `p` or `recall`, each with any `@k`."""
        hits, relevant = self._hits(scores), self._ideal.total(1.0)
        measures: dict[str, Callable[[int | None], np.ndarray]] = {
            "ndcg": lambda k: hits.ndcg(self._ideal, k),
            "mrr": lambda k: hits.total((hits.found == 1) / hits.rank, k),
            "map": lambda k: _share(hits.total(hits.found / hits.rank, k), relevant),
            "p": lambda k: hits.total(1.0, k) / (k or 10),
            "recall": lambda k: _share(hits.total(1.0, k), relevant),
        }
        columns = {}
        for name in names:
            measure, _, depth = name.partition("@")
            if measure not in measures or (depth and not (depth.isdecimal() and int(depth))):
                raise InputError(f"Unknown metric {name!r}. {suggest(name, METRICS)}")
            columns[name] = measures[measure](int(depth) if depth else None)
        return pd.DataFrame(columns, index=self.query_ids)

    def _hits(self, scores: ArrayLike) -> Hits:
        return Hits(self._query, self._worth, scores, len(self.query_ids), self._docs)


def per_query_metrics(
    run: pd.DataFrame,
    judgments: pd.DataFrame,
    *,
    score: str = "score",
    metrics: Sequence[str] = METRICS,
    gain: Gain = "exponential",
) -> pd.DataFrame:
    """Metrics of a run, indexed by `query_id`. Any grade above 0 is relevant."""
    judged = JudgedRun(run, judgments, gain=gain)
    values = judged.metrics(run[score], metrics)
    if len(judged.repeated_rows):
        query_id, doc_id = run.iloc[judged.repeated_rows.min()][["query_id", "doc_id"]]
        raise InputError(f"The run lists document {doc_id!r} twice for query {query_id!r}. Keep one row a pair.")
    return values


def ndcg(
    run: pd.DataFrame, judgments: pd.DataFrame, *, score: str = "score", k: int = 10, gain: Gain = "exponential"
) -> float:
    """NDCG@k of a run, averaged over the judged queries."""
    return float(per_query_metrics(run, judgments, score=score, metrics=[f"ndcg@{k}"], gain=gain).iloc[:, 0].mean())


def ranked(run: pd.DataFrame, *, score: str = "score") -> pd.DataFrame:
    """The run's rows in ranked order within each query, with a `rank` from 1."""
    query = pd.factorize(run["query_id"])[0]
    order = _ranked_order(query, run[score], _text(run["doc_id"]))
    return run.iloc[order].assign(rank=_positions(query[order])).reset_index(drop=True)


def _ranked_order(query: np.ndarray, scores: ArrayLike, docs: pa.Array | None) -> np.ndarray:
    """Row numbers by query, then falling score, then falling id. A missing score counts as the lowest."""
    columns = {"query": query, "score": np.fmax(np.asarray(scores, np.float64), -np.inf)}
    rows = pa.record_batch(columns if docs is None else columns | {"doc": docs})
    keys = [("query", "ascending"), ("score", "descending"), ("doc", "descending")]
    return pc.sort_indices(rows, keys[: rows.num_columns]).to_numpy().astype(np.intp)


def _positions(query: np.ndarray) -> np.ndarray:
    """Each row's place in its query, from 1, for rows that are sorted by query."""
    starts = np.flatnonzero(np.diff(query, prepend=-2))
    return np.arange(1, len(query) + 1) - np.repeat(starts, np.diff(starts, append=len(query)))


def _text(column: pd.Series) -> pa.Array:
    array = pa.array(column.astype("str"), type=pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _numbered(*columns: pd.Series) -> np.ndarray:
    """The columns' ids end to end, each replaced by a number that counts from 0 in order of first appearance."""
    ids = pa.concat_arrays([_text(column) for column in columns])
    return pc.dictionary_encode(ids, null_encoding="encode").indices.to_numpy().astype(np.int64)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
