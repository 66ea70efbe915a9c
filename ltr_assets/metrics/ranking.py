"""NDCG, MRR, MAP and precision for many queries at once.

A run has `query_id`, `doc_id` and a score column, one row a pair; judgments have `query_id`, `doc_id` and
`relevance`. Every judged query gets a value, 0 where it has no results. Ties go to the greater `doc_id` as text.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError, suggest
from ltr_assets.metrics.ordering import grouped, positions, ranked_order, sorted_within

METRICS = ("ndcg@1", "ndcg@5", "ndcg@10", "mrr", "map", "p@10")
_ROWS_A_JOIN = 16_384


def gains(relevance: ArrayLike, gain: Gain = "exponential") -> np.ndarray:
    """What each grade is worth.

    >>> gains([0, 1, 3]).tolist()
    [0.0, 1.0, 7.0]
    """
    grades = np.maximum(np.asarray(relevance, dtype=np.float64), 0)
    return np.exp2(grades) - 1 if gain == "exponential" else grades


def discounts(ranks: np.ndarray, k: int | None) -> np.ndarray:
    """The weight of each rank, counted from 1; 0 below the top `k`."""
    return np.where(ranks <= (k or np.inf), 1 / np.log2(ranks + 1), 0)


def ranked_ndcg(
    labels: Sequence[float], *, unretrieved: Sequence[float] = (), k: int = 10, gain: Gain = "exponential"
) -> float:
    """NDCG of one query from its grades in ranked order.

    >>> round(ranked_ndcg([1, 3]), 4)
    0.7098
    """

    def dcg(grades: Sequence[float]) -> float:
        return float(gains(grades, gain) @ discounts(np.arange(1, len(grades) + 1), k))

    ideal = dcg(sorted([*labels, *unretrieved], reverse=True))
    return dcg(labels) / ideal if ideal else 0.0


class JudgedRun:
    """The rows of a run joined to their judgments once, so that many scorings of those rows are cheap."""

    def __init__(self, run: pd.DataFrame, judgments: pd.DataFrame, *, gain: Gain = "exponential") -> None:
        self._gain = gain
        self._judged_grade = judgments["relevance"].to_numpy(np.float64)
        self._docs = _text(run["doc_id"])
        judged_ids = pc.dictionary_encode(_text(judgments["query_id"]))
        self.query_ids = pd.Index(judged_ids.dictionary.to_pandas(), name="query_id")
        self._judged_query = judged_ids.indices.to_numpy().astype(np.int64)
        # A query's rows mostly lie together, so each stretch is looked up once. Codes follow the run's order.
        stretches = pc.run_end_encode(_text(run["query_id"]))
        query, self._judged_codes = np.split(_codes(stretches.values, judged_ids.dictionary), [len(stretches.values)])
        lengths = np.diff(stretches.run_ends, prepend=0)
        self._query, sizes = query.repeat(lengths), np.bincount(query, lengths).astype(np.int64)
        self._starts = sizes.cumsum() - sizes
        self._judged_place = np.zeros(len(query) + len(self.query_ids), np.int64)
        self._judged_place[self._judged_codes] = np.arange(len(self.query_ids))
        # The join is most of the work and frees Python's lock, so it goes on while the scores are sorted.
        pool = ThreadPoolExecutor(1)
        self._joined = pool.submit(self._join, _text(judgments["doc_id"]))
        pool.shutdown(wait=False)

    @property
    def relevance(self) -> np.ndarray:
        """Each row's grade."""
        return self._joined.result()[0]

    @property
    def repeated_rows(self) -> np.ndarray:
        return self._joined.result()[1]

    def _join(self, judged_docs: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Whole queries are joined a batch at a time: one hash table of all the ids would not fit the cache."""
        relevant = np.flatnonzero(self._judged_grade > 0)
        query, rows = grouped(self._query)
        judged_query, place = grouped(self._judged_codes[self._judged_query[relevant]])
        relevant, relevance, repeated = relevant[place], np.zeros(len(rows)), [np.empty(0, np.intp)]
        for bounds in pairwise(np.unique(np.append(query[::_ROWS_A_JOIN], query[-1:] + 1))):
            own, judged = (slice(*codes.searchsorted(bounds)) for codes in (query, judged_query))
            docs = _codes(self._docs.take(rows[own]), judged_docs.take(relevant[judged]))
            count, bits = own.stop - own.start, len(docs).bit_length()
            listed, order = sorted_within(query[own], docs[:count], bits)
            wanted, order = judged_query[judged] << bits | docs[count:], rows[own][order]
            places = listed.searchsorted(wanted).clip(max=count - 1)
            found = listed[places] == wanted
            relevance[order[places[found]]] = self._judged_grade[relevant[judged][found]]
            repeated.append(order[1:][listed[1:] == listed[:-1]])
        return relevance, np.concatenate(repeated)

    def ndcg(self, scores: ArrayLike, *, k: int = 10) -> np.ndarray:
        """One value for each of `query_ids`."""
        return self._ndcg(self._hits(scores), k)

    def metrics(self, scores: ArrayLike, names: Sequence[str] = METRICS) -> pd.DataFrame:
        """One row a judged query, one column a metric: `ndcg`, `mrr`, `map`, `p` or `recall`, each with any `@k`."""
        hits = self._hits(scores)
        measures: dict[str, Callable[[_Hits, int | None], np.ndarray]] = {
            "ndcg": self._ndcg,
            "mrr": lambda hits, k: hits.total((hits.nth == 1) / hits.rank, k),
            "map": lambda hits, k: _share(hits.total(hits.nth / hits.rank, k), self._relevant_count),
            "p": lambda hits, k: hits.total(1.0, k) / (k or 10),
            "recall": lambda hits, k: _share(hits.total(1.0, k), self._relevant_count),
        }
        columns = {}
        for name in names:
            measure, _, depth = name.partition("@")
            if measure not in measures or (depth and not (depth.isdecimal() and int(depth))):
                raise InputError(f"Unknown metric {name!r}. {suggest(name, METRICS)}")
            columns[name] = measures[measure](hits, int(depth) if depth else None)
        return pd.DataFrame(columns, index=self.query_ids)

    def _hits(self, scores: ArrayLike) -> "_Hits":
        order = ranked_order(self._query, np.asarray(scores, dtype=np.float64), self._docs)
        queries = self._ideal.queries  # need not wait for the join
        places = np.flatnonzero((self.relevance > 0)[order])
        rows = order[places]
        query = self._query[rows]
        return _Hits(self._judged_place[query], places - self._starts[query] + 1, self.relevance[rows], queries)

    def _ndcg(self, hits: "_Hits", k: int | None) -> np.ndarray:
        return _share(hits.dcg(self._gain, k), self._ideal.dcg(self._gain, k))

    @cached_property
    def _ideal(self) -> "_Hits":
        relevant = self._judged_grade > 0
        query, grade = self._judged_query[relevant], self._judged_grade[relevant]
        order = np.lexsort((-grade, query))
        return _Hits(query[order], positions(query[order]), grade[order], len(self.query_ids))

    @cached_property
    def _relevant_count(self) -> np.ndarray:
        return self._ideal.total(1.0, None)


class _Hits:
    """The relevant results of all queries, in ranked order."""

    def __init__(self, query: np.ndarray, rank: np.ndarray, relevance: np.ndarray, queries: int) -> None:
        self.query, self.rank, self.relevance, self.queries = query, rank, relevance, queries
        self.nth = positions(query)

    def total(self, values: np.ndarray | float, k: int | None) -> np.ndarray:
        return np.bincount(self.query, np.where(self.rank <= (k or np.inf), values, 0), minlength=self.queries)

    def dcg(self, gain: Gain, k: int | None) -> np.ndarray:
        return self.total(gains(self.relevance, gain) * discounts(self.rank, k), k)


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
    order = ranked_order(query, run[score].to_numpy(np.float64), _text(run["doc_id"]))
    return run.iloc[order].assign(rank=positions(query[order])).reset_index(drop=True)


def _text(column: pd.Series) -> pa.Array:
    array = pa.array(column.astype("str"), type=pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _codes(*parts: pa.Array) -> np.ndarray:
    """A number for each value of the parts, end to end, counted in order of first appearance."""
    return pc.dictionary_encode(pa.concat_arrays(parts), null_encoding="encode").indices.to_numpy().astype(np.int64)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
