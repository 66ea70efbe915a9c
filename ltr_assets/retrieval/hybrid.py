"""The baseline: a weighted sum of scores, each scaled to 0..1 within its query, tuned on validation."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.config.ranking import Gain
from ltr_assets.errors import InputError, suggest
from ltr_assets.metrics import JudgedRun
from ltr_assets.schema import ID_BONUS, ID_MATCH
from ltr_assets.threads import map_on_threads

OWN = "own"
"""Column of the candidates table that marks those which BM25, cosine or the user supplied."""
UNRANKED = -2.0
"""The baseline's score for a candidate outside its set: below every other."""

_WEIGHTS = [step / 10 for step in range(11)]
# Standard errors, and queries to estimate them from, so that chance does not reverse a weak column.
_CLEAR_ERRORS, _LEAST_QUERIES = 3, 5
_MOST_THREADS = 4  # each holds several copies of a score column


@dataclass(frozen=True)
class Baseline:
    """`wide` says that it ranks all of the model's candidates, and `curve` holds every setting that was tried.

    `reversed_columns` rank better with the lowest value first, as a distance does.
    """

    kind: str
    weights: dict[str, float]
    wide: bool
    validation_ndcg: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)
    reversed_columns: list[str] = field(default_factory=list)

    @property
    def formula(self) -> str:
        first, *others = self.weights.items()
        terms = (f" {'-' if weight < 0 else '+'} {abs(weight):g} * {name}" for name, weight in others)
        return f"{first[1]:g} * {first[0]}{''.join(terms)}"

    def scores(self, table: Mapping[str, Any], groups: np.ndarray) -> np.ndarray:
        """Scores for rows that are grouped by query, `groups` giving each query's row count."""
        scores = np.where(self._inside(table), sum(self.parts(table, groups)), UNRANKED)
        return np.where(table[ID_MATCH], scores + ID_BONUS, scores) if ID_MATCH in table else scores

    def parts(self, table: Mapping[str, Any], groups: np.ndarray) -> list[np.ndarray]:
        """What each column adds. A negative weight reverses its column, so a missing value still adds least."""
        inside = self._inside(table)
        return [
            abs(weight) * scaled(np.sign(weight) * np.asarray(table[name], np.float64), groups, inside)
            for name, weight in self.weights.items()
        ]

    def _inside(self, table: Mapping[str, Any]) -> np.ndarray | bool:
        return True if self.wide or OWN not in table else np.asarray(table[OWN])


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
    judged, groups = JudgedRun(validation, judgments, gain=gain), group_sizes(validation)
    sets = (False, True) if OWN in validation and not validation[OWN].all() else (False,)

    def ndcg(weights: dict[str, float], wide: bool = False) -> np.ndarray:
        return np.asarray(judged.ndcg(Baseline("", weights, wide).scores(validation, groups)))

    @cache
    def direction(name: str) -> float:
        """-1 for a user's column that clearly ranks better reversed, as a distance or SQLite's BM25 does."""
        if OWN in validation or len(judged.query_ids) < _LEAST_QUERIES:  # OWN comes with our own BM25 and cosine
            return 1.0
        lead = ndcg({name: -1.0}) - ndcg({name: 1.0})
        return -1.0 if lead.mean() > _CLEAR_ERRORS * lead.std() / np.sqrt(len(lead)) else 1.0

    def measure(point: dict[str, Any]) -> dict[str, Any]:
        return point | {"ndcg": float(ndcg(**point).mean())}

    def best_of(kind: str, options: list[dict[str, float]]) -> Baseline:
        points = [{"weights": weights, "wide": wide} for weights, wide in product(options, sets)]
        curve = map_on_threads(measure, points, _MOST_THREADS)
        # Of equally good weights the most even is the safest on other queries.
        chosen = max(curve, key=lambda point: (round(point["ndcg"], 12), _evenness(point["weights"])))
        weights = chosen["weights"]
        lowest_first = [name for name in weights if (weights[name] or direction(name)) < 0]
        return Baseline(kind, weights, chosen["wide"], chosen["ndcg"], curve, lowest_first)

    tuned = [best_of(kind, options) for kind, options in _options(signals, named, direction).items()]
    return max(tuned, key=lambda baseline: baseline.validation_ndcg)


def columns_like(signal: str, names: Sequence[str]) -> list[str]:
    """The columns of a feature table that hold `bm25`, `cosine`, `recency` or `authority`, going by their names."""
    pattern = {"cosine": r"cosine|(^|[^a-z])cos(sim)?($|[^a-z])", "recency": "recency|freshness"}.get(signal, signal)
    return [name for name in names if re.search(pattern, name, re.IGNORECASE)]


def _options(
    signals: Sequence[str], named: Sequence[str], direction: Callable[[str], float]
) -> dict[str, list[dict[str, float]]]:
    """The weights to try, for each kind of baseline that applies."""
    named = list(dict.fromkeys(named))
    for name in named:
        if name not in signals:
            raise InputError(f"baseline.columns names {name!r}, which is not a feature. {suggest(name, signals)}")
    if len(named) > 2:
        raise InputError(f"baseline.columns names {len(named)} columns. Name one, or two to blend.")

    def blends(first: str, second: str) -> list[dict[str, float]]:
        # Adding 0 turns -0.0 into 0.0.
        return [{first: direction(first) * w + 0, second: direction(second) * round(1 - w, 1) + 0} for w in _WEIGHTS]

    def singles(names: Sequence[str]) -> list[dict[str, float]]:
        return [{name: sign} for name in names for sign in (1.0, -1.0)]

    pairs = [(a, b) for a, b in product(columns_like("bm25", signals), columns_like("cosine", signals)) if a != b]
    options = {"hybrid": [weights for pair in pairs for weights in blends(*pair)]} if pairs else {}
    if named:
        options |= {"named columns": blends(*named)} if len(named) == 2 else {"named column": singles(named)}
    return options or {"best single feature": singles(signals)}


def _evenness(weights: Mapping[str, float]) -> tuple[float, float]:
    return min(map(abs, weights.values())), min(weights.values())
