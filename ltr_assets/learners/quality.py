"""How well scores order a learner's own rows."""

import numpy as np

from ltr_assets.learners.interface import Model, Rows
from ltr_assets.metrics.ranking import discounts

_QUERIES_TRIED_FIRST = 20


def ndcg_at_10(rows: Rows, scores: np.ndarray) -> float:
    """The mean over informative queries, with the ideal order taken from the candidates. Ties keep the rows' order."""
    query = np.arange(len(rows.groups)).repeat(rows.groups)
    weights = discounts(np.arange(len(query)) - rows.starts[query] + 1, 10)

    def dcg(order_by: np.ndarray) -> np.ndarray:
        return np.bincount(query, rows.gains[np.lexsort((-order_by, query))] * weights)

    return float((dcg(scores) / dcg(rows.gains)).mean())


def tells_apart(model: Model, rows: Rows) -> bool:
    """Whether two candidates of some query get different scores."""

    def differs(some: Rows) -> bool:
        scores = model.predict(some.matrix)
        return bool((scores != scores[some.starts].repeat(some.groups)).any())

    return differs(rows.of_queries(np.arange(len(rows.groups)) < _QUERIES_TRIED_FIRST)) or differs(rows)
