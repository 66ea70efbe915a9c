"""Seeded feature rows whose grades depend on the features in known ways."""

import numpy as np
import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.learners import Rows, TrainingData
from ltr_assets.metrics import gains

NAMES = ["good", "bad", "wavy", "gappy", "noise", "same", "empty"]


def graded_matrix(count, seed, *, fractional=False):
    """`gappy` is missing in a fifth of the rows, `same` never varies and `empty` is always missing."""
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(count, len(NAMES))).astype(np.float32)
    good, bad, wavy, gappy = matrix.T[:4]
    worth = good - 0.7 * bad + np.sin(2.5 * wavy) + 0.5 * gappy + random.normal(0, 0.3, count)
    grades = np.clip(0.8 * worth + 1, 0, 3)
    matrix[random.random(count) < 0.2, 3] = np.nan
    matrix[:, 5], matrix[:, 6] = 1, np.nan
    return matrix, grades if fractional else grades.round()


def rows(queries, size=12, seed=0, **options):
    matrix, grades = graded_matrix(queries * size, seed, **options)
    return Rows(matrix, gains(grades), np.full(queries, size))


def training_data(queries=60, validation=20, size=12, **options):
    return TrainingData.of(NAMES, rows(queries, size, 0, **options), rows(validation, size, 1, **options))


def settings(learner="lambdarank", seed=0, **model):
    return Settings().updated({"seed": seed, "model": {"learner": learner, **model}})


def feature_rows(queries=80, size=10):
    """The same as a user's table."""
    matrix, grades = graded_matrix(queries * size, 0)
    number = np.arange(len(grades))
    keys = {"query_id": [f"q{n}" for n in number // size], "doc_id": [f"d{n}" for n in number], "relevance": grades}
    return pd.DataFrame(matrix[:, :5], columns=NAMES[:5]).assign(**keys)
