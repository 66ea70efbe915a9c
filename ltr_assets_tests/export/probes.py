"""Models with awkward thresholds, and rows that reach every split."""

from functools import cache

import numpy as np
import pandas as pd

from ltr_assets.learners import Rows, TrainingData, train
from ltr_assets_tests.learners.samples import rows, settings

NAMES = ["plain", "whole", "tiny", "gappy", "seconds", "same", "flag"]


def _awkward(some):
    """Whole numbers on both sides of 0, values near Solr's slack, timestamps, and a flag that is 1 or missing."""
    matrix = some.matrix.copy()
    matrix[:, 1] = matrix[:, 1].round()
    matrix[:, 2] *= 1e-4
    matrix[:, 4] = 1.7e9 + 1e6 * (matrix[:, 4] + some.gains / 4)
    matrix[:, 6] = np.where(some.matrix[:, 4] + some.gains > 2, 1, np.nan)
    return Rows(matrix, some.gains, some.groups)


@cache
def awkward_model(learner="lambdarank", **model):
    data = TrainingData.of(NAMES, _awkward(rows(60)), rows(0))
    return train(data, settings(learner, **{"rounds": 15} | model)).model


def probe_rows(model):
    """For every split, rows that reach it: at its threshold, just under and over, at 0, and missing."""
    probes = []

    def visit(node, low, high):
        """A feature whose `low` is not below its `high` gets here only by being missing."""
        if "leaf_value" in node:
            return
        feature, threshold = node["split_feature"], min(node["threshold"], 1e30)
        at = np.float32(threshold)
        under, over = np.nextafter(at, np.float32([-np.inf, np.inf]))
        for value in [at, under, over, 0, np.nan]:
            probes.append(np.where(low < high, low / 2 + high / 2, np.nan))
            probes[-1][feature] = value
        left_high, right_low = high.copy(), low.copy()
        left_high[feature], right_low[feature] = min(high[feature], threshold), max(low[feature], threshold)
        visit(node["left_child"], low, left_high)
        visit(node["right_child"], right_low, high)

    typical = _awkward(rows(40, seed=3)).matrix
    low, high = np.nanmin(typical, axis=0).astype(float), np.nanmax(typical, axis=0).astype(float)
    for tree in model.booster.dump_model()["tree_info"]:
        visit(tree["tree_structure"], low - (high - low) - 1e-3, high + (high - low) + 1e-3)
    holes = np.where(np.random.default_rng(0).random(typical.shape) < 0.4, np.nan, typical)
    matrix = np.vstack([probes, typical, holes, np.full((1, len(NAMES)), np.nan), np.zeros((1, len(NAMES)))])
    return pd.DataFrame(matrix.astype(np.float32), columns=NAMES)
