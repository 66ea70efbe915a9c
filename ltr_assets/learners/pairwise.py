"""Pairwise: the linear model under RankNet's loss, the log-odds that the better of two candidates scores higher."""

from functools import partial

import numpy as np
from scipy.special import expit

from ltr_assets.config import Settings
from ltr_assets.learners.interface import Rows, Trained, TrainingData
from ltr_assets.learners.linear import Loss, fit_step_trees
from ltr_assets.learners.trees import TreeModel

PAIRS_A_ROW = 8


def fit(data: TrainingData, settings: Settings) -> Trained:
    trees = fit_step_trees(data, settings, partial(ranknet_loss, seed=settings.seed))
    return Trained(TreeModel.of(trees, data.names), {"loss": "ranknet", "pairs_a_row": PAIRS_A_ROW})


def ranknet_loss(rows: Rows, *, seed: int) -> Loss:
    """Each query counts the same, however many pairs it has."""
    better, worse, weights = _pairs(rows, np.random.default_rng(seed))

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        shortfall = scores[worse] - scores[better]
        pull = weights * expit(shortfall)
        slope = np.bincount(worse, pull, len(scores)) - np.bincount(better, pull, len(scores))
        return float(weights @ np.logaddexp(0, shortfall)), slope

    return loss


def _pairs(rows: Rows, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The better row, worse row and weight of each pair. Past `PAIRS_A_ROW`, a query's pairs are an even sample."""
    parts = []
    for start, size in zip(rows.starts, rows.groups, strict=True):
        gains = rows.gains[start : start + size]
        order = gains.argsort(kind="stable")
        below = np.searchsorted(gains[order], gains[order])
        ends = below.cumsum()
        picks = random.choice(ends[-1], min(ends[-1], PAIRS_A_ROW * size), replace=False)
        upper = np.searchsorted(ends, picks, side="right")
        lower = picks - (ends - below)[upper]
        parts.append((start + order[upper], start + order[lower], np.full(len(picks), 1 / len(picks))))
    better, worse, weights = map(np.concatenate, zip(*parts, strict=True))
    return better, worse, weights
