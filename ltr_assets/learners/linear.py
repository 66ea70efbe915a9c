"""A regularised linear model under a listwise softmax loss. Strong on few queries, and the start of boosting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.learners.interface import MOST_LINEAR_ROWS, Rows, Trained, TrainingData
from ltr_assets.learners.staircase import Staircase, with_staircases
from ltr_assets.learners.trees import TreeModel
from ltr_assets.threads import map_on_threads

STEPS = 48
PENALTY = 10.0

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From the rows' scores to the loss summed over queries, and its gradient."""


@dataclass(frozen=True)
class _Steps:
    """A feature cut into steps of even width after its tails are drawn in; `heights` are standardised."""

    feature: int
    thresholds: np.ndarray
    heights: np.ndarray
    counts: np.ndarray
    missing_step: int


def fit(data: TrainingData, settings: Settings) -> Trained:
    staircases = fit_staircases(data, settings)
    model = TreeModel(with_staircases(staircases, data.names))
    return Trained(model, {"penalty": PENALTY}, linear_trees=len(staircases))


def softmax_loss(rows: Rows) -> Loss:
    """Cross-entropy between each query's softmax of scores and its shares of gain."""
    starts, groups = rows.starts, rows.groups
    target = rows.gains / np.add.reduceat(rows.gains, starts).repeat(groups)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = scores - np.maximum.reduceat(scores, starts).repeat(groups)
        odds = np.exp(shifted)
        totals = np.add.reduceat(odds, starts)
        return float(np.log(totals).sum() - (target * shifted).sum()), odds / totals.repeat(groups) - target

    return loss


def fit_staircases(
    data: TrainingData, settings: Settings, make_loss: Callable[[Rows], Loss] = softmax_loss
) -> list[Staircase]:
    rows = data.train.sample(MOST_LINEAR_ROWS, settings.seed)
    cuts = [cut for cut in map_on_threads(partial(_cut, rows), range(len(data.names))) if cut]
    if not cuts:
        raise InputError(
            "No feature differs between the candidates of any training query, so every model would be constant. "
            "Add a column or text that tells documents apart."
        )
    steps, heights = [cut for cut, _ in cuts], np.array([column for _, column in cuts])
    loss, queries = make_loss(rows), len(rows.groups)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss((weights.astype(np.float32) @ heights).astype(np.float64))
        gradient = heights @ slope.astype(np.float32) + PENALTY * weights
        return (value + PENALTY / 2 * weights @ weights) / queries, gradient / queries

    directions = data.directions(settings.model)[[cut.feature for cut in steps]]
    bounds = [(0 if direction > 0 else None, 0 if direction < 0 else None) for direction in directions]
    options = {"maxiter": 100, "ftol": 1e-5, "maxcor": 30}
    # On one thread, sums come out the same whatever the number of cores, and no pool spins beside LightGBM's.
    with threadpool_limits(1, "blas"):
        weights = minimize(
            objective, np.zeros(len(steps)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    return [
        Staircase(cut.feature, cut.thresholds, cut.heights * weight, cut.counts, cut.missing_step)
        for cut, weight in zip(steps, weights, strict=True)
    ]


def _cut(rows: Rows, feature: int) -> tuple[_Steps, np.ndarray] | None:
    """The feature's steps and each row's height; None if it never differs within a query."""
    values = rows.matrix[:, feature].astype(np.float64)
    if not (np.fmax.reduceat(values, rows.starts) > np.fmin.reduceat(values, rows.starts)).any():
        return None
    missing = np.isnan(values)
    present = values[~missing]
    centre = present.mean()
    spread = 2 * np.abs(present - centre).mean()
    drawn_in = np.arcsinh((present - centre) / spread)
    low, width = drawn_in.min(), np.ptp(drawn_in) / STEPS
    step = np.minimum(((drawn_in - low) / width).astype(np.intp), STEPS - 1)
    counts = np.bincount(step)
    used = counts.nonzero()[0]
    heights = np.bincount(step, drawn_in)[used] / counts[used]
    heights = (heights - drawn_in.mean()) / drawn_in.std()
    thresholds = centre + spread * np.sinh(low + width * (used[:-1] + used[1:] + 1) / 2)
    missing_step = int(np.abs(heights).argmin())
    column = np.full(len(values), heights[missing_step], np.float32)
    column[~missing] = heights[((counts > 0).cumsum() - 1)[step]]
    return _Steps(feature, thresholds, heights, counts[used], missing_step), column
