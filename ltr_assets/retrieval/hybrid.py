"""The baseline: a weighted sum of scores, each scaled to 0..1 within its query, tuned on validation."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError, suggest
from ltr_assets.metrics import JudgedRun
from ltr_assets.threads import map_on_threads

OWN = "own"
"""Column of the candidates table that marks those which BM25, cosine or the user supplied."""
UNRANKED = -2.0
"""The baseline's score for a candidate outside its set: below every other."""

_WEIGHTS = [step / 10 for step in range(11)]
_MOST_THREADS = 4  # each holds several copies of a score column


@dataclass(frozen=True)
class Baseline:
    """`wide` says that it ranks all of the model's candidates; `curve` holds every setting that was tried."""

    kind: str
    weights: dict[str, float]
    wide: bool
    validation_ndcg: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)

    @property
    def formula(self) -> str:
        return " + ".join(f"{weight:g} * {name}" for name, weight in self.weights.items())

    def scores(self, table: Mapping[str, Any], groups: np.ndarray) -> np.ndarray:
        """Scores for rows that are grouped by query, `groups` giving each query's row count."""
        inside = True if self.wide or OWN not in table else np.asarray(table[OWN])
        total = sum(weight * scaled(table[name], groups, inside) for name, weight in self.weights.items())
        return np.where(inside, total, UNRANKED)


def scaled(values: Any, groups: np.ndarray, inside: np.ndarray | bool = True) -> np.ndarray:
    """Values scaled to 0..1 within each group, over the rows `inside`. A missing value gives 0."""
    numbers = np.where(inside, np.asarray(values, np.float64), np.nan)
    if not len(numbers):
        return numbers
    starts = groups.cumsum() - groups
    low, high = np.fmin.reduceat(numbers, starts), np.fmax.reduceat(numbers, starts)
    return np.nan_to_num((numbers - low.repeat(groups)) / np.where(high > low, high - low, 1).repeat(groups))


def group_sizes(table: pd.DataFrame) -> np.ndarray:
    """The length of each run of equal `query_id`."""
    codes = pd.factorize(table["query_id"])[0]
    return np.diff(np.flatnonzero(np.diff(codes, prepend=-1, append=-1))) if len(codes) else np.empty(0, np.int64)


def tune_baseline(
    validation: pd.DataFrame, judgments: pd.DataFrame, signals: Sequence[str], named: Sequence[str], gain: Gain
) -> Baseline:
    """The best baseline over the columns `signals` of the validation candidates."""
    kind, options = _options(signals, named)
    judged, groups = JudgedRun(validation, judgments, gain=gain), group_sizes(validation)
    has_wider_set = OWN in validation and not validation[OWN].all()
    curve: list[dict[str, Any]] = [
        {"weights": weights, "wide": wide}
        for weights, wide in product(options, (False, True) if has_wider_set else (False,))
    ]

    def measure(point: dict[str, Any]) -> dict[str, Any]:
        return point | {"ndcg": float(judged.ndcg(Baseline(kind, **point).scores(validation, groups)).mean())}

    curve = map_on_threads(measure, curve, _MOST_THREADS)
    # Of equally good weights the most even is the safest on other queries.
    chosen = max(curve, key=lambda point: (round(point["ndcg"], 12), min(point["weights"].values())))
    return Baseline(kind, chosen["weights"], chosen["wide"], chosen["ndcg"], curve)


def columns_like(signal: str, names: Sequence[str]) -> list[str]:
    """The columns of a feature table that hold `bm25`, `cosine`, `recency` or `authority`, going by their names."""
    pattern = {"cosine": r"cosine|(^|[^a-z])cos(sim)?($|[^a-z])", "recency": "recency|freshness"}.get(signal, signal)
    return [name for name in names if re.search(pattern, name, re.IGNORECASE)]


def _options(signals: Sequence[str], named: Sequence[str]) -> tuple[str, list[dict[str, float]]]:
    for name in named:
        if name not in signals:
            raise InputError(f"baseline.columns names {name!r}, which is not a feature. {suggest(name, signals)}")
    pairs = [(a, b) for a, b in product(columns_like("bm25", signals), columns_like("cosine", signals)) if a != b]
    if pairs:
        return "hybrid", [weights for pair in pairs for weights in _blends(*pair)]
    if len(set(named)) > 2:
        raise InputError(f"baseline.columns names {len(named)} columns. Name one, or two to blend.")
    if len(set(named)) == 2:
        return "named columns", list(_blends(*dict.fromkeys(named)))
    singles = [{name: sign} for name in named or signals for sign in (1.0, -1.0)]
    return "named column" if named else "best single feature", singles


def _blends(first: str, second: str) -> Iterator[dict[str, float]]:
    return ({first: weight, second: round(1 - weight, 1)} for weight in _WEIGHTS)
