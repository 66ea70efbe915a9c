"""The geometry of the report's charts. Positions are in per cent of the plot."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_BARS = 400


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]

    def at(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


def axis(values: Iterable[float], *, whole: bool = False, most_steps: int = 5) -> Axis:
    """An axis with round ticks that holds the values. With `whole`, the ticks are integers and the ends are exact."""
    numbers = list(values) or [0.0]
    low, high = min(numbers), max(numbers)
    if high - low < 1e-9:
        high = low + (1 if whole else 0.1)
    least = max((high - low) / most_steps, whole)
    power = 10 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))
    ticks = [round(n * step, 12) for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(low, high, [t for t in ticks if low <= t <= high]) if whole else Axis(ticks[0], ticks[-1], ticks)


def query_bars(queries: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """One bar a query; past MOST_BARS, the mean of a few neighbours. `first` is its place in `queries`."""
    baseline, model = np.array(queries["baseline"]), np.array(queries["model"])
    count = len(model)
    return [
        {
            "first": int(rows[0]),
            "count": len(rows),
            "left": 100 * rows[0] / count,
            "width": 100 * len(rows) / count,
            "baseline": baseline[rows].mean(),
            "model": model[rows].mean(),
            "change": (model[rows] - baseline[rows]).mean(),
        }
        for rows in np.array_split(np.arange(count), min(count, MOST_BARS))
    ]


def weight_lines(baseline: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Validation NDCG against the first weight of a blend: one line for each set of candidates that was tried."""
    names = list(baseline["weights"])
    tried = [point for point in baseline["curve"] if list(point["weights"]) == names]
    return [
        {
            "label": "All of the model's candidates" if wide else "Its own candidates",
            "style": "baseline" if wide == baseline["wide"] else "other",
            "points": [(abs(point["weights"][names[0]]), point["ndcg"]) for point in tried if point["wide"] == wide],
        }
        for wide in sorted({point["wide"] for point in tried})
    ]
