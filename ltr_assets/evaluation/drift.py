"""Measures of how the data has changed since the live model was trained."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

LEAST_ROWS = 50
_MOST_ROWS = 50_000


def distance(before: ArrayLike, now: ArrayLike) -> float:
    """The Kolmogorov-Smirnov distance, from 0 to 1, with a missing value below every other.

    It is 0 where a sample is too small to tell.
    """
    from scipy.stats import ks_2samp  # slow to import

    first, second = _sample(before), _sample(now)
    enough = min(len(first), len(second)) >= LEAST_ROWS
    return float(ks_2samp(first, second, method="asymp").statistic) if enough else 0.0


def changed_amounts(before: Mapping[str, float], now: Mapping[str, float], limit: float) -> list[str]:
    """A sentence for each amount that has grown or shrunk by more than the share `limit`."""
    pairs = {name: (before.get(name, 0), now.get(name, 0)) for name in {**before, **now}}
    return [
        f"{name} went from {old:,.10g} to {new:,.10g} since the live model."
        for name, (old, new) in pairs.items()
        if abs(new - old) > limit * old
    ]


def _sample(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, np.float64)
    if len(numbers) > _MOST_ROWS:
        numbers = np.random.default_rng(0).choice(numbers, _MOST_ROWS, replace=False)
    return np.where(np.isnan(numbers), -np.inf, numbers)
