"""Measuring a model on its training and validation rows, and early stopping."""

from dataclasses import dataclass, field

import numpy as np

from ltr_assets.learners.interface import Model, Rows
from ltr_assets.metrics.ranking import Hits

VALIDATION_NDCG = "validation_ndcg_at_10"
_QUERIES_TRIED_FIRST = 20


def ndcg_at_10(rows: Rows, scores: np.ndarray) -> float:
    """Mean NDCG@10 as LightGBM measures it: the ideal order is that of the candidates, and ties keep row order."""
    query = np.arange(len(rows.groups)).repeat(rows.groups)
    hits, ideal = (Hits(query, rows.gains, order_by, len(rows.groups)) for order_by in (scores, rows.gains))
    return float(hits.ndcg(ideal, 10).mean())


@dataclass
class EarlyStopping:
    """Tracks the round to keep: the one with the best validation NDCG@10, but none before round `least`."""

    least: int
    patience: int
    most: int
    done: int = 0
    kept: int = 0
    values: list[float] = field(default_factory=list)

    def record(self, ndcg: float | None) -> bool:
        """Count a round, and say whether it is now the one to keep. With no validation NDCG, the latest always is."""
        self.done += 1
        if ndcg is not None:
            self.values.append(ndcg)
        if self.done <= self.least or ndcg is None or ndcg > self.values[self.kept - 1]:
            self.kept = self.done
        return self.kept == self.done

    def record_scores(self, validation: Rows, scores: np.ndarray) -> bool:
        return self.record(ndcg_at_10(validation, scores) if len(validation.groups) else None)

    @property
    def finished(self) -> bool:
        return self.done >= self.most or self.done - self.kept >= self.patience

    @property
    def curve(self) -> dict[str, list[float]]:
        return {VALIDATION_NDCG: self.values}


def tells_apart(model: Model, rows: Rows) -> bool:
    """Whether two candidates of some query get different scores."""

    def differs(some: Rows) -> bool:
        scores = model.predict(some.matrix)
        return bool((scores != scores[some.starts].repeat(some.groups)).any())

    return differs(rows.of_queries(np.arange(len(rows.groups)) < _QUERIES_TRIED_FIRST)) or differs(rows)
