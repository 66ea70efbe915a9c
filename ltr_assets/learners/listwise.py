"""Listwise: LightGBM's `rank_xendcg`, a cross-entropy bound on NDCG, boosted from the linear model."""

from dataclasses import replace

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.learners import lambdarank
from ltr_assets.learners.interface import Rows, Trained, TrainingData

_TOP_LEVEL = 5


def fit(data: TrainingData, settings: Settings) -> Trained:
    return lambdarank.fit(_few_levels(data), settings, "rank_xendcg")


def _few_levels(data: TrainingData) -> TrainingData:
    """`rank_xendcg` doubles a label's worth at each level, so of fine grades it would see only a query's best."""
    levels = np.union1d(data.train.gains, data.validation.gains)
    if len(levels) <= _TOP_LEVEL + 1:
        return data

    def rounded(rows: Rows) -> Rows:
        level = np.round(_TOP_LEVEL * np.log1p(rows.gains) / np.log1p(levels[-1]))
        return replace(rows, gains=np.expm1(level / _TOP_LEVEL * np.log1p(levels[-1])))

    return replace(data, train=rounded(data.train), validation=rounded(data.validation))
