"""Train, validation and test, by query."""

import hashlib

import numpy as np
import pandas as pd

from ltr_assets.config.data import SplitSettings
from ltr_assets.errors import InputError
from ltr_assets.schema import SPLITS, query_words
from ltr_assets.sources.inputs import SPLIT_NAMES


def assign_splits(queries: pd.DataFrame, settings: SplitSettings) -> tuple[pd.Series, str]:
    """Each row's split, and how it was chosen: `given`, `time` or `hash`.

    A blank in the user's column follows a duplicate of its query, or else trains. A split that the column
    lacks is taken out of the training queries. A column with one value throughout says nothing.
    """
    shares = {"validation": settings.validation, "test": settings.test}
    given = queries.get("split", pd.Series(index=queries.index, dtype="str"))
    given = given.astype("str").str.strip().str.lower().map(SPLIT_NAMES).astype("str")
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
        # Undated queries train: only what is known to be later may test.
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
    """Each key's part, cut near the cumulative shares `bounds`. Equal keys stay together and no part is empty."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(keys)
    cuts = [0]
    for done, cut in enumerate(np.searchsorted(middles, bounds)):
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - len(bounds) + done))
    return np.searchsorted(cuts[1:], group, side="right")


def _place(query: str) -> float:
    """A point in 0..1 that depends on the query's words alone."""
    return int.from_bytes(hashlib.sha256(query_words(query).encode()).digest()[:6]) / 2**48
