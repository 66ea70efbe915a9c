"""Paired comparison of two rankers over the same queries."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 4000
_DRAWS_AT_ONCE = 2_000_000
_EXACT_UP_TO = 12
_TIE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """`gain` is model / baseline - 1. It and its interval are None where the baseline scores 0."""

    queries: int
    baseline: float
    model: float
    gain: float | None
    gain_interval: tuple[float, float] | None
    difference_interval: tuple[float, float]
    p_value: float
    wins: int
    ties: int
    losses: int


def compare(baseline: ArrayLike, model: ArrayLike, *, confidence: float = 0.95, seed: int = 0) -> Comparison:
    """Compare per-query values in pairs: intervals by a percentile bootstrap, and a two-sided p-value by sign flips.

    >>> compare([0.2, 0.4], [0.3, 0.6]).wins
    2
    """
    values = np.column_stack([baseline, model]).astype(np.float64)
    count = len(values)
    if not count:
        return Comparison(0, 0.0, 0.0, None, None, (0.0, 0.0), 1.0, 0, 0, 0)
    before, after = _resampled_means(values, seed)
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]

    def interval(samples: np.ndarray) -> tuple[float, float]:
        low, high = np.quantile(samples, tails)
        return float(low), float(high)

    baseline_mean, model_mean = values.mean(axis=0).tolist()
    change = values[:, 1] - values[:, 0]
    # A resample in which the baseline scores 0 has no ratio.
    defined = before > 0
    return Comparison(
        queries=count,
        baseline=baseline_mean,
        model=model_mean,
        gain=model_mean / baseline_mean - 1 if baseline_mean else None,
        gain_interval=interval(after[defined] / before[defined] - 1) if baseline_mean else None,
        difference_interval=interval(after - before),
        p_value=sign_flip_p(change, seed),
        wins=int((change > _TIE).sum()),
        ties=int((abs(change) <= _TIE).sum()),
        losses=int((change < -_TIE).sum()),
    )


def sign_flip_p(changes: np.ndarray, seed: int = 0) -> float:
    """How often random signs on the per-query changes give a sum as far from 0. Exact for up to 12 changes.

    It is SciPy's `permutation_test` for paired samples, which is too slow for the dozens of comparisons in a report.

    >>> sign_flip_p(np.array([0.1, 0.2]))
    0.5
    """
    sizes = np.sort(abs(changes[abs(changes) > _TIE]))
    count, observed = len(sizes), abs(changes.sum()) - _TIE * len(changes)

    def as_far(is_positive: np.ndarray) -> int:
        return int((abs(2 * (is_positive @ sizes) - sizes.sum()) >= observed).sum())

    if count <= _EXACT_UP_TO:
        return as_far(np.arange(2**count)[:, None] >> np.arange(count) & 1) / 2**count
    rng, step = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // count)
    rounds = [min(step, RESAMPLES - start) for start in range(0, RESAMPLES, step)]
    return (1 + sum(as_far(rng.integers(2, size=(size, count), dtype=bool)) for size in rounds)) / (1 + RESAMPLES)


def _resampled_means(values: np.ndarray, seed: int) -> np.ndarray:
    # Sorted, so that the interval does not depend on the order of the queries.
    columns = np.ascontiguousarray(values[np.lexsort(values.T)].T)
    count, rng = len(values), np.random.default_rng(seed)
    step = max(1, _DRAWS_AT_ONCE // count)
    means = []
    for start in range(0, RESAMPLES, step):
        drawn = rng.integers(count, size=(min(step, RESAMPLES - start), count))
        means.append([column[drawn].mean(axis=1) for column in columns])
    return np.concatenate(means, axis=1)
