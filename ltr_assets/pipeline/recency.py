"""Weighs a log's recent training searches more, if that ranks its validation searches better."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ltr_assets.index.arrays import gather
from ltr_assets.learners import Rows, Trained, TrainingData
from ltr_assets.learners.quality import ndcg_at_10
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.stage import Build
from ltr_assets.sources.clicks.grades import evenly_rounded

_HALVINGS = 3
_LEAST_SEARCHES = 300

Fitted = tuple[Trained, list[dict[str, Any]]]


def with_best_weights(build: Build, data: TrainingData, fit: Callable[[TrainingData], Fitted]) -> Fitted:
    """`fit(data)`, or for a log, the same with the newest search counting eight times as much as the oldest."""
    even, corpus = fit(data), corpus_of(build)
    if not corpus.notes.get("clicks", {}).get("by_time") or len(data.validation.groups) < _LEAST_SEARCHES:
        return even
    grades = feature_table(build, "train", ["query_id", "relevance"]).groupby("query_id", sort=False)["relevance"]
    learned = grades.max().index[grades.max() > grades.min()]
    dates = corpus.queries.set_index("query_id")["date"][learned]
    weights = np.exp2(_HALVINGS * dates.rank(pct=True).to_numpy())
    recent = fit(replace(data, train=_repeated(data.train, evenly_rounded(weights / weights.mean()))))
    scores = [ndcg_at_10(data.validation, one.model.predict(data.validation.matrix)) for one, _ in (even, recent)]
    trained, trials = recent if (helps := scores[1] > scores[0]) else even
    return replace(trained, parameters=trained.parameters | {"recent_searches_weigh_more": helps}), trials


def _repeated(rows: Rows, times: np.ndarray) -> Rows:
    """Each query as many `times` as given, which weighs it for any learner."""
    places, groups = gather(np.append(rows.starts, len(rows.gains)), np.arange(len(times)).repeat(times))
    return Rows(rows.matrix.T.take(places, axis=-1).T, rows.gains[places], groups)
