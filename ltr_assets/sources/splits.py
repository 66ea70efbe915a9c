"""Train, validation and test, by query."""

import hashlib

import numpy as np
import pandas as pd

from ltr_assets.config.data import SplitSettings
from ltr_assets.errors import InputError
from ltr_assets.schema import SPLITS, query_words


def assign_splits(queries: pd.DataFrame, settings: SplitSettings) -> tuple[pd.Series, str]:
    """Each row's split, and how it was chosen: `given`, `time` or `hash`.

    A query with a blank `split` takes the split of a duplicate query, or else `train`. If no query is in validation
    or in test, that split is drawn from the training queries. A `split` column with a single value is ignored.
    """
    shares = {"validation": settings.validation, "test": settings.test}
    given = queries.get("split", pd.Series(index=queries.index)).astype("str")
    if given.nunique(dropna=False) < 2:
        return _divide(queries, shares)
    if given.hasnans:
        given = given.fillna(given.groupby(queries["query"].map(query_words)).transform("first")).fillna("train")
    if not given.eq("train").any():
        given = given.replace("validation", "train")
    if lacking := {name: share for name, share in shares.items() if not given.eq(name).any()}:
        training = given.eq("train").to_numpy()
        given[training] = _divide(queries[training], lacking)[0].to_numpy()
    return given.rename("split"), "given"


def _divide(queries: pd.DataFrame, shares: dict[str, float]) -> tuple[pd.Series, str]:
    names = np.array([SPLITS[0], *shares])
    bounds = 1 - np.cumsum(list(shares.values())[::-1])[::-1]
    dates = queries.get("date")
    if dates is not None and dates.notna().mean() >= 0.5 and dates.nunique() >= len(names):
        # Undated queries go to training, since a test query must be known to come later.
        parts, method = cut_in_order(dates.fillna(dates.min()).to_numpy(), bounds), "time"
    else:
        places = np.array([_place(query) for query in queries["query"]])
        if (distinct := len(np.unique(places))) < len(names):
            raise InputError(
                f"There are too few different queries ({distinct}) to fill {', '.join(names)}. "
                "Judge more queries: about 35 give the gate the 5 test queries that it needs."
            )
        parts, method = np.searchsorted(bounds, places, side="right"), "hash"
        if len(np.unique(parts)) < len(names):
            parts = cut_in_order(places, bounds)
    return pd.Series(names[parts], index=queries.index, dtype="str", name="split"), method


def cut_in_order(keys: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The number of each key's part: `bounds` [0.7, 0.85] cuts the sorted keys into about 70%, 15% and 15%.

    Equal keys stay together, and no part is empty.
    """
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(keys)
    cuts = [0]
    for done, cut in enumerate(np.searchsorted(middles, bounds)):
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - len(bounds) + done))
    return np.searchsorted(cuts[1:], group, side="right")


def _place(query: str) -> float:
    """A point in 0..1 that depends on the query's words alone."""
    return int.from_bytes(hashlib.sha256(query_words(query).encode()).digest()[:6]) / 2**48
