"""Folds for cross-validation. They hold training and validation queries only, so choosing by them is safe."""

import zlib

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import query_words

UNUSED = "unused"
_VALIDATION_SHARE = 0.15


def fold_splits(queries: pd.DataFrame, splits: np.ndarray, fold: int, folds: int) -> np.ndarray:
    """The splits of one fold, whose held-out queries play the part of `test`.

    Where queries have dates, the later half is cut into folds and each learns from its past alone.
    Duplicates, and queries of one moment, stay together.
    """
    used = splits != "test"
    pool = queries[used]
    dated = "date" in pool and pool["date"].notna().all() and pool["date"].nunique() >= 4 * folds
    order = pool["date"] if dated else pool["query"].map(lambda text: zlib.crc32(query_words(text).encode()))
    place = (order.rank(method="min").to_numpy() - 1) / len(pool)
    if dated:
        start, end = (0.5 + step / folds / 2 for step in (fold, fold + 1))
        parts = [place >= end, place >= start, place >= start * (1 - _VALIDATION_SHARE)]
        chosen = np.select(parts, [UNUSED, "test", "validation"], "train")
    else:
        turned = (place - (fold + 1) / folds) % 1
        held_out = np.floor(place * folds + 1e-9) == fold
        chosen = np.select([held_out, turned < _VALIDATION_SHARE * (1 - 1 / folds)], ["test", "validation"], "train")
    if not {"train", "validation", "test"} <= set(chosen):
        raise InputError(f"{len(pool)} training and validation queries are too few for {folds} folds. Ask for fewer.")
    result = np.full(len(queries), UNUSED, object)
    result[used] = chosen
    return result
