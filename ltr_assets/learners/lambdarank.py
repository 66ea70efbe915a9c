"""The default: LambdaMART with small randomised trees, boosted from the linear model."""

from ltr_assets.config import Settings
from ltr_assets.learners.boosting import boost
from ltr_assets.learners.interface import Trained, TrainingData
from ltr_assets.learners.linear import fit_staircases


def fit(data: TrainingData, settings: Settings) -> Trained:
    parameters = {
        "objective": "lambdarank",
        "num_leaves": 12,
        "learning_rate": 0.05,
        "min_data_in_leaf": 30,
        "extra_trees": True,
        "feature_fraction": 0.5,
        "max_bin": 63,
    }
    return boost(
        data, settings, parameters, rounds=400, patience=50, least_rounds=20, start=fit_staircases(data, settings)
    )
