"""LightGBM training that every tree learner shares."""

from typing import Any

import lightgbm as lgb
import numpy as np

from ltr_assets.config import Settings
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.staircase import Staircase, with_staircases
from ltr_assets.learners.trees import TreeModel

_GAIN_LEVELS = 255


def boost(
    data: TrainingData,
    settings: Settings,
    parameters: dict[str, Any],
    *,
    rounds: int,
    patience: int,
    least_rounds: int = 1,
    start: list[Staircase] | None = None,
) -> Trained:
    """Boost from the staircases `start`, and keep the rounds up to the best validation NDCG@10."""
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
    start_model = TreeModel(with_staircases(start, data.names)) if start else None

    def dataset(rows: Rows, reference: lgb.Dataset | None = None) -> lgb.Dataset:
        labels = np.searchsorted((levels[1:] + levels[:-1]) / 2, rows.gains)
        scores = start_model.predict(rows.matrix) if start_model else None
        return lgb.Dataset(
            rows.matrix, labels, group=rows.groups, init_score=scores, feature_name=data.names, reference=reference
        )

    fixed = {"label_gain": levels.tolist(), "metric": "ndcg", "eval_at": [10], "seed": settings.seed}
    fixed |= {"deterministic": True, "force_col_wise": True, "verbosity": -1, "min_data_in_bin": 1}
    train_set = dataset(data.train)
    booster = lgb.Booster(parameters | fixed, train_set)
    if len(data.validation.groups):
        booster.add_valid(dataset(data.validation, train_set), "validation")
    curve: list[float] = []
    done = kept = trees = barren = 0
    while done < (chosen.rounds or rounds) and done - kept < patience and barren < patience:
        # Random thresholds can find no split in one round and a good one in the next.
        barren = barren + 1 if booster.update() else 0
        if not barren:
            done += 1
            curve += [float(result[2]) for result in booster.eval_valid()]
            if done <= least_rounds or not curve or curve[-1] > curve[kept - 1]:
                kept, trees = done, booster.current_iteration()
    text = booster.model_to_string(num_iteration=trees) if kept else None
    if text is None and not start:
        from ltr_assets.learners import linear

        return linear.fit(data, settings)
    model = TreeModel(with_staircases(start or [], data.names, text))
    return Trained(model, parameters, {"validation_ndcg_at_10": curve}, kept, linear_trees=len(start or ()))


def _gain_levels(data: TrainingData) -> np.ndarray:
    """LightGBM's labels index a table of gains. It holds every gain, unless they are too many to list."""
    levels = np.unique(np.concatenate([[0], data.train.gains, data.validation.gains]))
    return levels if len(levels) <= _GAIN_LEVELS else np.quantile(levels, np.linspace(0, 1, _GAIN_LEVELS))
