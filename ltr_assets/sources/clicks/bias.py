"""How often each position is looked at, from results that the log shows at more than one position.

Under the position-based model, clicks = views * examination(position) * attractiveness(query, document). Given a
pair's total clicks, their spread over positions depends on examination alone, so relevance drops out of the fit.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ltr_assets.sources.clicks.searches import combined
from ltr_assets.sources.reading import Reading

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


def examination_curve(rows: pd.DataFrame, learned: np.ndarray, reading: Reading, *, shows_results: bool) -> np.ndarray:
    """How often each position is looked at: as given, as the `learned` rows show it, or always if they cannot."""
    path, placed = reading.file(rows.index[0]), learned & rows["position"].notna().to_numpy()
    examination, source, doubt = np.ones(1), "unknown", None
    if not shows_results:
        doubt = (
            f"{path} is read as a log of clicks alone: it does not say which results were shown and not clicked. "
            "Candidates are retrieved, and nothing can be corrected for position."
        )
    elif not placed.any():
        doubt = f"{path} has no positions, so nothing can be corrected for position. Log each result's rank."
    elif given := reading.settings.data.examination:
        examination, source = np.array(given) / given[0], "given"
    else:
        pair = combined(*(rows[name].cat.codes.to_numpy()[placed] for name in ("key", "doc_id")))
        bias = estimate_bias(pair, *(rows[name].to_numpy()[placed] for name in ("position", "clicks", "views")))
        if bias.identified:
            examination, source = bias.examination, "estimated"
        else:
            # A guessed correction could flatter any model that departs from the logged order, so none is made.
            doubt = (
                f"{path} cannot tell position bias from relevance: only {bias.informative_clicks:,} clicks fell on "
                "results that were shown at more than one position. Clicks are used uncorrected, which favours the "
                "logged order. Shuffle the top results in a small share of searches, or set data.examination."
            )
    if doubt:
        reading.note("clicks_informative", doubt)
    reading.notes["clicks"] = {"bias": source, "examination": examination.round(4).tolist()}
    return examination


def estimate_bias(pair: np.ndarray, position: np.ndarray, clicked: np.ndarray, shown: np.ndarray) -> PositionBias:
    """Fit a power law with a deviation for each position, so that rare positions borrow from the others.

    One element a row of the log: `pair` numbers its query and document from 0, and `position` counts from 1.
    """
    from scipy import optimize, sparse  # slow to import, and most data sets have no clicks

    place = np.minimum(position, MAX_POSITION).astype(int) - 1
    depth = int(place.max()) + 1
    views = sparse.csr_array((shown.astype(float), (pair, place)))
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
    # The standard error of the fitted curve's log-log slope, with each rank weighted by its impressions.
    weights, log_ranks = np.bincount(place, shown), np.log(np.arange(1, depth + 1))
    centred = log_ranks - np.average(log_ranks, weights=weights)
    if not (spread := weights @ centred**2) > 1e-9:
        return PositionBias(np.ones(depth), _SLOPE_SPREAD, 0)
    slope = (weights * centred / spread) @ design
    error = np.sqrt(slope @ np.linalg.solve(curvature(fit.x), slope))
    return PositionBias(np.exp(logs - logs[0]), float(error), int(totals.sum()))


def examined(position: pd.Series, examination: np.ndarray) -> np.ndarray:
    """The chance that each impression was looked at. Positions past the curve's end take its last value.

    A result without a position counts as examined.
    """
    return np.maximum(
        examination[np.minimum(position.fillna(1).to_numpy(np.int32), len(examination)) - 1], MIN_EXAMINATION
    )
