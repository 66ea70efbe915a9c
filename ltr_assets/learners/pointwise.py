"""Pointwise: boosted trees that regress each row's grade, blind to its query."""

from ltr_assets.config import Settings
from ltr_assets.learners.boosting import boost
from ltr_assets.learners.interface import Trained, TrainingData


def fit(data: TrainingData, settings: Settings) -> Trained:
    parameters = {"objective": "regression", "num_leaves": 12, "learning_rate": 0.05, "min_data_in_leaf": 30}
    return boost(data, settings, parameters, rounds=500, patience=50, least_rounds=40)
