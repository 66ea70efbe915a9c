"""Grades from clicks: for each query over all its searches, or for a sample of single searches."""

import numpy as np
import pandas as pd

from ltr_assets.config.ranking import Gain
from ltr_assets.schema import ENGINE_SCORE, MAX_CANDIDATES, SPLITS
from ltr_assets.sources.clicks.roles import FURTHER
from ltr_assets.sources.reading import Reading

_TOP_GRADE = 3
_PRIOR_EXAMINATIONS = 2
_HELD_OUT_SHARE = 0.25
_MOST_COPIES = 10
_LEAST_HELD_OUT = 100
_RECENCY_HALVINGS = 2


def graded(rows: pd.DataFrame, group: str, reading: Reading, *, shrunk: bool, relative: bool) -> pd.DataFrame:
    """One row for each `group` and document, with `relevance`, for the groups that have a click.

    A `shrunk` rate counts a few further examinations without a click, so that one lucky click is worth little.
    `relative` gives the best result of each group the top grade.
    """
    further = {name: (name, "first") for name in rows if name.startswith(FURTHER)}
    pairs = (
        rows.assign(line=rows.index, placed=rows["position"] * rows["views"])
        .groupby([group, "doc_id"], sort=False, as_index=False, observed=True)
        .agg(line=("line", "first"), **further, **{n: (n, "sum") for n in ("worth", "exposure", "views", "placed")})
    )
    pairs = pairs.set_index("line").rename_axis(None).astype({"doc_id": "str", "worth": float, "exposure": float})
    pairs = _most_shown(pairs[pairs.groupby(group)["worth"].transform("sum").to_numpy() > 0], group, reading)
    rate = pairs["worth"] / (pairs["exposure"] + _PRIOR_EXAMINATIONS * shrunk)
    if relative:
        rate = rate / rate.groupby(pairs[group].to_numpy()).transform("max")
    if pairs["placed"].any():
        pairs[ENGINE_SCORE] = -(pairs["placed"] / pairs["views"]).where(pairs["placed"] > 0).astype(float)
    return pairs.assign(relevance=_grades(rate, reading.settings.labels.gain))


def draws(weight: np.ndarray, split: np.ndarray, most: int) -> np.ndarray:
    """How often each search is taken, in proportion to its `weight`. The searches are in order of time.

    NDCG scales every search to 1, which would undo the correction of its clicks for position. Taking a search as
    often as its corrected clicks are worth restores it, for every learner and every mean. A held-out search is taken
    once at most, since copies would narrow the gate's interval.
    """
    taken = np.zeros(len(weight), np.intp)
    for name in SPLITS:
        chosen = np.flatnonzero((split == name) & (weight > 0))
        if not len(chosen):
            continue
        shares = weight[chosen]
        if name == "train":
            shares, limit = np.minimum(shares / np.median(shares), _MOST_COPIES), most
            if shares.sum() > limit:
                recent = shares * np.exp2(np.linspace(-_RECENCY_HALVINGS, 0, len(shares)))
                shares = np.minimum(recent * limit / recent.sum(), shares)
        else:
            top = np.quantile(shares, 0.95 if len(shares) > _LEAST_HELD_OUT else 0)
            shares, limit = np.minimum(shares / top, 1), max(int(most * _HELD_OUT_SHARE), 1)
        taken[chosen] = evenly_rounded(shares * min(1, limit / shares.sum()))
    return taken


def evenly_rounded(shares: np.ndarray) -> np.ndarray:
    """Whole numbers whose running total follows that of `shares`: systematic sampling."""
    return np.diff(np.floor(shares.cumsum() + 0.5), prepend=0).astype(np.intp)


def _most_shown(pairs: pd.DataFrame, group: str, reading: Reading) -> pd.DataFrame:
    if not len(pairs) or pairs[group].value_counts().iloc[0] <= MAX_CANDIDATES:
        return pairs
    pairs = pairs.sort_values(["views", "worth", "doc_id"], ascending=False)
    kept = pairs.groupby(group).cumcount().to_numpy() < MAX_CANDIDATES
    problem = f"a query has shown more than {MAX_CANDIDATES:,} results"
    reading.warn("clicks_informative", pairs["doc_id"][~kept], problem, "Its most shown results are kept.")
    return pairs[kept]


def _grades(rate: pd.Series, gain: Gain) -> pd.Series:
    """Grades whose gain is proportional to the rate of clicks. A rate of 1 gets the top grade."""
    grades = _TOP_GRADE * rate if gain == "linear" else np.log2(1 + (2**_TOP_GRADE - 1) * rate)
    return np.ceil((grades * 100).round(4)) / 100
