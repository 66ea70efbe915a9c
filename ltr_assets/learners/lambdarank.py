"""The default: LambdaMART with small randomised trees, boosted from the linear model."""

from ltr_assets.config import Settings
from ltr_assets.learners.boosting import boost
from ltr_assets.learners.interface import Trained, TrainingData
from ltr_assets.learners.linear import fit_step_trees

PARAMETERS = {
    "num_leaves": 12,
    "learning_rate": 0.1,
    "min_data_in_leaf": 30,
    "extra_trees": True,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    # A fixed penalty weighs more the fewer queries there are, which holds a small collection near the linear model.
    "lambda_l2": 20,
    "lambdarank_truncation_level": 12,
}
_MANY_QUERIES = 3000


def fit(data: TrainingData, settings: Settings, objective: str = "lambdarank") -> Trained:
    queries = len(data.train.groups)
    parameters = PARAMETERS | {"objective": objective}
    if queries > _MANY_QUERIES:
        # With this much data the risk turns from overfitting to underfitting.
        parameters["num_leaves"] = min(63, 12 * queries // _MANY_QUERIES)
    # A small validation set peaks early by chance, so some rounds are always kept: more with more queries.
    least_rounds = min(max(queries // 20, 5), 50)
    start = fit_step_trees(data, settings)
    return boost(data, settings, parameters, rounds=400, patience=20, least_rounds=least_rounds, start=start)
