"""Listwise: LightGBM's `rank_xendcg`, a cross-entropy bound on NDCG, boosted from the linear model."""

from dataclasses import replace

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.learners.boosting import boost
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.linear import fit_staircases

_TOP_LEVEL = 5


def fit(data: TrainingData, settings: Settings) -> Trained:
    parameters = {
        "objective": "rank_xendcg",
        "num_leaves": 12,
        "learning_rate": 0.05,
        "min_data_in_leaf": 30,
        "extra_trees": True,
        "feature_fraction": 0.5,
        "max_bin": 63,
    }
    start = fit_staircases(data, settings)
    return boost(_few_levels(data), settings, parameters, rounds=400, patience=50, least_rounds=20, start=start)


def _few_levels(data: TrainingData) -> TrainingData:
    """`rank_xendcg` doubles a label's worth at each level, so of fine grades it would see only a query's best."""
    levels = np.union1d(data.train.gains, data.validation.gains)
    if len(levels) <= _TOP_LEVEL + 1:
        return data

    def rounded(rows: Rows) -> Rows:
        level = np.round(_TOP_LEVEL * np.log1p(rows.gains) / np.log1p(levels[-1]))
        return replace(rows, gains=np.expm1(level / _TOP_LEVEL * np.log1p(levels[-1])))

    return replace(data, train=rounded(data.train), validation=rounded(data.validation))
