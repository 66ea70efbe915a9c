"""A regularised linear model under a listwise softmax loss. It suits few queries, and boosting starts from it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.learners.best_feature import best_feature
from ltr_assets.learners.interface import MOST_LINEAR_ROWS, Rows, Trained, TrainingData
from ltr_assets.learners.step_trees import Steps
from ltr_assets.learners.trees import TreeModel
from ltr_assets.threads import map_on_threads

STEPS = 48
PENALTY = 10.0
_PENALTY_ON_THE_BEST, _PENALTIES_ON_THE_OTHERS = 1.0, (30.0, 100.0, 300.0, 3000.0)
_FEW_QUERIES = 1000

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Takes the rows' scores, and gives the loss summed over queries and its gradient."""


def fit(data: TrainingData, settings: Settings) -> Trained:
    trees = fit_step_trees(data, settings)
    return Trained(TreeModel.of(trees, data.names), {"penalty": PENALTY}, linear_trees=len(trees))


def softmax_loss(rows: Rows) -> Loss:
    """Cross-entropy between each query's softmax of scores and its shares of gain."""
    starts, groups, target = rows.starts, rows.groups, _shares_of_gain(rows)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = scores - np.maximum.reduceat(scores, starts).repeat(groups)
        odds = np.exp(shifted)
        totals = np.add.reduceat(odds, starts)
        return float(np.log(totals).sum() - (target * shifted).sum()), odds / totals.repeat(groups) - target

    return loss


def fit_step_trees(
    data: TrainingData, settings: Settings, make_loss: Callable[[Rows], Loss] = softmax_loss
) -> list[str]:
    """Fit one weight a feature, and give each weighted feature as a tree."""
    rows = data.train.sample(MOST_LINEAR_ROWS, settings.seed)
    cuts = [cut for cut in map_on_threads(partial(_cut, rows), range(len(data.names))) if cut]
    if not cuts:
        raise InputError(
            "No feature differs between the candidates of any training query, so every model would be constant. "
            "Add a column or text that tells documents apart."
        )
    steps, heights = [cut for cut, _ in cuts], np.array([column for _, column in cuts])
    loss, queries = make_loss(rows), len(rows.groups)
    directions = data.directions(settings.model)[[cut.feature for cut in steps]]
    bounds = [(0 if direction > 0 else None, 0 if direction < 0 else None) for direction in directions]

    def fitted(penalties: np.ndarray, start: np.ndarray) -> np.ndarray:
        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = loss((weights.astype(np.float32) @ heights).astype(np.float64))
            gradient = heights @ slope.astype(np.float32) + penalties * weights
            return (value + penalties @ weights**2 / 2) / queries, gradient / queries

        options = {"maxiter": 100, "ftol": 1e-5, "maxcor": 30}
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    # On one thread, sums come out the same whatever the number of cores, and no pool spins beside LightGBM's.
    with threadpool_limits(1, "blas"):
        penalties = np.full(len(steps), PENALTY)
        weights = fitted(penalties, np.zeros(len(steps)))
        if make_loss is softmax_loss and queries <= _FEW_QUERIES:
            weights = _drawn_to_the_best_feature(Rows(heights.T, rows.gains, rows.groups), fitted, penalties, weights)
    return [cut.tree(weight) for cut, weight in zip(steps, weights, strict=True)]


def _drawn_to_the_best_feature(
    rows: Rows, fitted: Callable[[np.ndarray, np.ndarray], np.ndarray], penalties: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Raise the penalty on all features but the best one, for as long as left-out queries gain by it.

    With few queries, the chance weights of many weak features can do more harm than all of them do good.
    """
    loss, best = softmax_loss(rows), best_feature(rows).place
    least = loss(_left_out_scores(rows, weights, penalties))[0]
    for penalty in _PENALTIES_ON_THE_OTHERS:
        penalties = np.where(np.arange(len(weights)) == best, _PENALTY_ON_THE_BEST, penalty)
        tried = fitted(penalties, weights)
        if (value := loss(_left_out_scores(rows, tried, penalties))[0]) >= least:
            break
        least, weights = value, tried
    return weights


def _left_out_scores(rows: Rows, weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Each query's scores from the weights that a fit without it would give, to one step of Newton's method."""
    matrix = rows.matrix
    slope = softmax_loss(rows)((matrix @ weights.astype(np.float32)).astype(np.float64))[1]
    weighted = matrix * (slope + _shares_of_gain(rows)).astype(np.float32)[:, None]
    expected = np.add.reduceat(weighted, rows.starts)
    hessian = weighted.T @ matrix - expected.T @ expected + np.diag(penalties)
    gradients = np.add.reduceat(matrix * slope.astype(np.float32)[:, None], rows.starts)
    own_weights = (weights + np.linalg.solve(hessian, gradients.T).T).astype(np.float32)
    return np.vecdot(matrix, own_weights.repeat(rows.groups, axis=0)).astype(np.float64)


def _shares_of_gain(rows: Rows) -> np.ndarray:
    return rows.gains / np.add.reduceat(rows.gains, rows.starts).repeat(rows.groups)


def _cut(rows: Rows, feature: int) -> tuple[Steps, np.ndarray] | None:
    """A feature as standardised steps, and each row's height on them. None if it never differs within a query.

    The steps are of equal width after arcsinh, which compresses outliers.
    """
    values = rows.matrix[:, feature].astype(np.float64)
    if not (np.fmax.reduceat(values, rows.starts) > np.fmin.reduceat(values, rows.starts)).any():
        return None
    missing = np.isnan(values)
    present = values[~missing]
    centre = present.mean()
    spread = 2 * np.abs(present - centre).mean()
    compressed = np.arcsinh((present - centre) / spread)
    low, width = compressed.min(), np.ptp(compressed) / STEPS
    step = np.minimum(((compressed - low) / width).astype(np.intp), STEPS - 1)
    counts = np.bincount(step)
    used = counts.nonzero()[0]
    heights = np.bincount(step, compressed)[used] / counts[used]
    heights = (heights - compressed.mean()) / compressed.std()
    thresholds = centre + spread * np.sinh(low + width * (used[:-1] + used[1:] + 1) / 2)
    missing_step = int(np.abs(heights).argmin())
    column = np.full(len(values), heights[missing_step], np.float32)
    column[~missing] = heights[((counts > 0).cumsum() - 1)[step]]
    return Steps(feature, thresholds, heights, counts[used], missing_step), column
