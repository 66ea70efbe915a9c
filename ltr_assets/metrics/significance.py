"""Paired comparison of two rankers over the same queries."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 4000
_DRAWS_AT_ONCE = 2_000_000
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
    """Compare per-query values with a paired percentile bootstrap; the p-value is two-sided.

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
    smaller_tail = min((after - before <= _TIE).sum(), (after - before >= -_TIE).sum())
    return Comparison(
        queries=count,
        baseline=baseline_mean,
        model=model_mean,
        gain=model_mean / baseline_mean - 1 if baseline_mean else None,
        gain_interval=interval(after[defined] / before[defined] - 1) if baseline_mean else None,
        difference_interval=interval(after - before),
        p_value=float(min(1.0, 2 * (smaller_tail + 1) / (RESAMPLES + 1))),
        wins=int((change > _TIE).sum()),
        ties=int((abs(change) <= _TIE).sum()),
        losses=int((change < -_TIE).sum()),
    )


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
