"""XGBoost's `rank:ndcg`, boosted from the linear model. Its trees ship in LightGBM's format: serving needs no more."""

import json
from typing import Any

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.linear import fit_step_trees
from ltr_assets.learners.quality import EarlyStopping
from ltr_assets.learners.trees import TreeModel, decision_type, tree_text


def fit(data: TrainingData, settings: Settings) -> Trained:
    try:
        import xgboost as xgb
    except ImportError:
        raise InputError(
            "model.learner = 'xgboost' needs XGBoost, which is not installed. "
            "Run `pip install xgboost`, or choose another learner."
        ) from None
    chosen = settings.model
    parameters: dict[str, Any] = {
        "objective": "rank:ndcg",
        "learning_rate": chosen.learning_rate or 0.05,
        "max_leaves": chosen.leaves or 12,
        "colsample_bytree": 0.5,
        "max_bin": 63,
    }
    if (directions := data.directions(chosen)).any():
        parameters["monotone_constraints"] = tuple(directions.tolist())
    start = fit_step_trees(data, settings)
    start_model = TreeModel.of(start, data.names)

    def matrix_of(rows: Rows) -> Any:
        return xgb.DMatrix(rows.matrix, rows.gains, group=rows.groups, base_margin=start_model.predict(rows.matrix))

    # The labels are gains already, which also lets them be fractions.
    fixed = {"ndcg_exp_gain": False, "grow_policy": "lossguide", "max_depth": 0, "seed": settings.seed, "verbosity": 0}
    train_set = matrix_of(data.train)
    watched = matrix_of(data.validation) if len(data.validation.groups) else train_set
    booster = xgb.Booster(parameters | fixed, [train_set, watched])
    stopping = EarlyStopping(least=20, patience=50, most=chosen.rounds or 400)
    while not stopping.finished:
        booster.update(train_set, stopping.done)
        stopping.record_scores(data.validation, booster.predict(watched, output_margin=True))
    model = TreeModel.of([*start, *as_lightgbm(booster[: stopping.kept])], data.names)
    return Trained(model, parameters, stopping.curve, stopping.kept, linear_trees=len(start))


def as_lightgbm(booster: Any) -> list[str]:
    """The booster's trees in LightGBM's format. Its base score and trees with no split, both constant, are left out."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    return [_converted(tree) for tree in trees if tree["left_children"][0] > 0]


def _converted(tree: dict[str, Any]) -> str:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    splits, leaves = np.flatnonzero(left > 0), np.flatnonzero(left < 0)
    place = np.empty(len(left), int)
    place[splits], place[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
    # `split_conditions` holds the threshold of a split, and the value of a leaf.
    conditions = np.array(tree["split_conditions"], np.float32)
    # LightGBM's SHAP values weigh branches by integer counts and XGBoost's by cover, so cover is scaled to integers.
    counts = np.ceil(1e6 * np.array(tree["sum_hessian"]) / tree["sum_hessian"][0]).astype(int).clip(1)
    for node in splits[::-1]:
        counts[node] = counts[left[node]] + counts[right[node]]
    fields: dict[str, Any] = {
        "num_leaves": len(leaves),
        "num_cat": 0,
        "split_feature": np.array(tree["split_indices"])[splits],
        "split_gain": np.array(tree["loss_changes"])[splits],
        # XGBoost goes left on <, LightGBM on <=.
        "threshold": np.nextafter(conditions[splits], np.float32(-np.inf)).astype(np.float64),
        "decision_type": [decision_type(missing_left=tree["default_left"][node]) for node in splits],
        "left_child": place[left[splits]],
        "right_child": place[right[splits]],
        "leaf_value": conditions[leaves].astype(np.float64),
        "leaf_count": counts[leaves],
        "internal_count": counts[splits],
        "shrinkage": 1,
    }
    return tree_text(fields)
