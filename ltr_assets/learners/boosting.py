"""LightGBM training that every tree learner shares."""

from collections.abc import Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ltr_assets.config import Settings
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.linear import fit as fit_linear
from ltr_assets.learners.quality import EarlyStopping
from ltr_assets.learners.trees import TreeModel

_GAIN_LEVELS = 255
_LEAST_DEPTH, _DEPTH_A_RELEVANT_ROW = 40, 4


def boost(
    data: TrainingData,
    settings: Settings,
    parameters: dict[str, Any],
    *,
    rounds: int,
    patience: int,
    least_rounds: int = 1,
    start: Sequence[str] = (),
) -> Trained:
    """Boost from the scores of the trees `start`, and keep the rounds up to the best validation NDCG@10."""
    chosen = settings.model
    given = {"learning_rate": chosen.learning_rate, "num_leaves": chosen.leaves}
    given["min_data_in_leaf"] = chosen.min_rows_per_leaf
    parameters = parameters | {name: value for name, value in given.items() if value is not None}
    # LightGBM gives a constant model, and no error, when no split can fill two leaves.
    parameters["min_data_in_leaf"] = max(1, min(parameters["min_data_in_leaf"], len(data.train.gains) // 8))
    directions = data.directions(chosen)
    if directions.any():
        parameters["monotone_constraints"] = directions.tolist()
    levels = _gain_levels(data)
    start_model = TreeModel.of(start, data.names) if start else None

    def dataset(rows: Rows, reference: lgb.Dataset | None = None) -> lgb.Dataset:
        scores = start_model.predict(rows.matrix) if start_model else None
        if scores is not None and reference is None:
            kept = _contenders(rows, scores)
            rows, scores = rows.of_rows(kept), scores[kept]
        labels = np.searchsorted((levels[1:] + levels[:-1]) / 2, rows.gains)
        return lgb.Dataset(
            rows.matrix, labels, group=rows.groups, init_score=scores, feature_name=data.names, reference=reference
        )

    fixed = {"label_gain": levels.tolist(), "metric": "ndcg", "eval_at": [10], "seed": settings.seed}
    fixed |= {"deterministic": True, "force_col_wise": True, "verbosity": -1, "min_data_in_bin": 1}
    train_set = dataset(data.train)
    booster = lgb.Booster(parameters | fixed, train_set)
    if len(data.validation.groups):
        booster.add_valid(dataset(data.validation, train_set), "validation")
    stopping = EarlyStopping(least_rounds, patience, most=chosen.rounds or rounds)
    trees = rounds_without_split = 0
    while not stopping.finished and rounds_without_split < patience:
        # Random thresholds can find no split in one round and a good one in the next.
        rounds_without_split = rounds_without_split + 1 if booster.update() else 0
        if not rounds_without_split and stopping.record(next((float(ndcg[2]) for ndcg in booster.eval_valid()), None)):
            trees = booster.current_iteration()
    if not stopping.kept and not start:
        return fit_linear(data, settings)
    model = TreeModel.of(start, data.names, booster.model_to_string(num_iteration=trees) if stopping.kept else None)
    return Trained(model, parameters, stopping.curve, stopping.kept, linear_trees=len(start))


def _contenders(rows: Rows, scores: np.ndarray) -> np.ndarray:
    """Marks the relevant rows, and those that `scores` put near the top. The others cost time and teach nothing.

    The top reaches deeper where more is relevant, or the trees would learn that whatever starts low is relevant.
    """
    is_relevant, query = rows.gains > 0, np.arange(len(rows.groups)).repeat(rows.groups)
    depths = _LEAST_DEPTH + _DEPTH_A_RELEVANT_ROW * np.bincount(query, is_relevant)
    is_near = np.empty(len(query), bool)
    is_near[np.lexsort((-scores, query))] = np.arange(len(query)) < (rows.starts + depths)[query]
    return is_relevant | is_near


def _gain_levels(data: TrainingData) -> np.ndarray:
    """The table of gains that LightGBM's integer labels index: every distinct gain, or quantiles if there are many."""
    levels = np.unique(np.concatenate([[0], data.train.gains, data.validation.gains]))
    return levels if len(levels) <= _GAIN_LEVELS else np.quantile(levels, np.linspace(0, 1, _GAIN_LEVELS))
