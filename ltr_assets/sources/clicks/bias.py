"""How often each position is looked at, from results that the log shows at more than one position.

Under the position-based model, clicks = views * examination(position) * attractiveness(query, document). Given a
pair's total clicks, their spread over positions depends on examination alone, so relevance drops out of the fit.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_POSITION = 200
MIN_EXAMINATION = 0.02  # One click far down must not outweigh all others.
_SLOPE_SPREAD, _POSITION_SPREAD = 2.0, 0.3
_MAX_SLOPE_ERROR = 0.25


@dataclass(frozen=True)
class PositionBias:
    """`examination[0]` is the top position's, and is 1. `slope_error` is the standard error of s in 1 / rank^s."""

    examination: np.ndarray
    slope_error: float
    informative_clicks: int

    @property
    def identified(self) -> bool:
        return self.slope_error <= _MAX_SLOPE_ERROR


def estimate_bias(pair: np.ndarray, position: np.ndarray, clicked: np.ndarray) -> PositionBias:
    """Fit a power law with a deviation for each position, so that rare positions borrow from the others.

    One element an impression: `pair` numbers its query and document from 0, and `position` counts from 1.
    """
    from scipy import optimize, sparse  # slow to import, and most data sets have no clicks

    place = np.minimum(position, MAX_POSITION).astype(int) - 1
    depth = int(place.max()) + 1
    views = sparse.csr_array((np.ones(len(pair)), (pair, place)))
    totals = np.bincount(pair, clicked)
    moved = (np.diff(views.indptr) > 1) & (totals > 0)
    views, totals = views[moved], totals[moved]
    observed = np.bincount(place, clicked * moved[pair], depth)
    # Parameters have a standard normal prior: the slope first, then each position's deviation.
    design = np.column_stack([-_SLOPE_SPREAD * np.log(np.arange(1, depth + 1)), _POSITION_SPREAD * np.eye(depth)])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = design @ parameters
        exposure = views @ np.exp(logs)
        expected = np.exp(logs) * (views.T @ (totals / exposure))
        value = totals @ np.log(exposure) - observed @ logs + parameters @ parameters / 2
        return value, design.T @ (expected - observed) + parameters

    def curvature(parameters: np.ndarray) -> np.ndarray:
        seen = views * np.exp(design @ parameters)
        shares = (seen / seen.sum(axis=1)[:, None]).tocsr()
        information = np.diag(shares.T @ totals) - (shares.T @ (shares * totals[:, None])).toarray()
        return design.T @ information @ design + np.eye(depth + 1)

    fit = optimize.minimize(loss, np.zeros(depth + 1), jac=True, hess=curvature, method="trust-exact")
    logs = design @ fit.x
    # The error of the curve's overall slope, whichever parameters it comes from, over the ranks that are shown.
    weights, log_ranks = np.bincount(place).astype(float), np.log(np.arange(1, depth + 1))
    centred = log_ranks - np.average(log_ranks, weights=weights)
    if not (spread := weights @ centred**2) > 1e-9:
        return PositionBias(np.ones(depth), _SLOPE_SPREAD, 0)
    slope = (weights * centred / spread) @ design
    error = np.sqrt(slope @ np.linalg.solve(curvature(fit.x), slope))
    return PositionBias(np.exp(logs - logs[0]), float(error), int(totals.sum()))


def examined(position: pd.Series, examination: np.ndarray) -> np.ndarray:
    """The chance that each impression was looked at. Positions past the curve's end take its last value."""
    return np.maximum(examination[np.minimum(position.to_numpy(int), len(examination)) - 1], MIN_EXAMINATION)
