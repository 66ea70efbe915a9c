"""Listwise: LightGBM's `rank_xendcg`, a cross-entropy bound on NDCG, boosted from the linear model."""

from dataclasses import replace

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.lambdarank import fit as fit_boosted

_TOP_LEVEL = 5


def fit(data: TrainingData, settings: Settings) -> Trained:
    return fit_boosted(_few_levels(data), settings, "rank_xendcg")


def _few_levels(data: TrainingData) -> TrainingData:
    """Round to six levels. `rank_xendcg` doubles the gain at each level, so of many levels only the top counts."""
    levels = np.union1d(data.train.gains, data.validation.gains)
    if len(levels) <= _TOP_LEVEL + 1:
        return data

    def rounded(rows: Rows) -> Rows:
        level = np.round(_TOP_LEVEL * np.log1p(rows.gains) / np.log1p(levels[-1]))
        return replace(rows, gains=np.expm1(level / _TOP_LEVEL * np.log1p(levels[-1])))

    return replace(data, train=rounded(data.train), validation=rounded(data.validation))
