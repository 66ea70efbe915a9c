"""LightGBM `lambdarank` with the classic recipe's parameters."""

from ltr_assets.config import Settings
from ltr_assets.learners.boosting import boost
from ltr_assets.learners.interface import Trained, TrainingData


def fit(data: TrainingData, settings: Settings) -> Trained:
    parameters = {"objective": "lambdarank", "num_leaves": 31, "learning_rate": 0.05, "min_data_in_leaf": 50}
    return boost(data, settings, parameters, rounds=500, patience=50)
