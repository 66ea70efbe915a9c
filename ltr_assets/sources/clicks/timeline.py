"""Puts a log's searches in order, splits them, and says how much of the past each one sees."""

import numpy as np
import pandas as pd

from ltr_assets.schema import SPLITS
from ltr_assets.sources.clicks.outcomes import first_rows
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.splits import assign_splits, cut_in_order

_STEP = np.timedelta64(1, "m")
MOST_STALE = 0.18


def in_order(
    rows: pd.DataFrame, queries: pd.DataFrame, reading: Reading, *, by_file_order: bool
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The rows with `search` numbered in order, a table of those searches, and the method: time, order or query.

    No search of a later split comes before one of an earlier split. Where times cannot give that order, each search
    is set a minute after the one before it, and keeps its real time, if any, in `date`.
    """
    search = pd.factorize(rows["search"])[0]
    searches = rows.iloc[first_rows(search)][["query", "began", "doc_id"]].reset_index(names="line")
    shares, dated = reading.settings.split, searches["began"].notna().all()
    given = "split" in queries and queries["split"].nunique(dropna=False) > 1
    method = "query" if given else "time" if searches["began"].nunique() >= len(SPLITS) else "query"
    if method == "query" and by_file_order and not given and len(searches) >= len(SPLITS):
        method = "order"
        path = reading.file(rows.index[0])
        reading.note("clicks_informative", f"{path} has no times, so its searches are taken to be in order of time.")
    if method == "query":
        asked = np.unique(searches["query"])
        splits = assign_splits(queries.iloc[asked], shares)[0].to_numpy()
        part = pd.Index(SPLITS).get_indexer(splits)[asked.searchsorted(searches["query"])]
    else:
        bounds = np.array([1 - shares.test - shares.validation, 1 - shares.test])
        part = cut_in_order(searches["began" if method == "time" else "line"].to_numpy(), bounds)
    # Ties in time go by the ids, so that the order of the file changes nothing.
    ties = [searches["line"]]
    if dated:
        ties += [
            searches["doc_id"].cat.codes,
            queries["query_id"].rank().to_numpy()[searches["query"]],
            searches["began"],
        ]
    order = np.lexsort([*ties, part])
    searches = searches.assign(split=pd.Categorical.from_codes(part, SPLITS)).iloc[order].reset_index(drop=True)
    rows = rows.drop(columns="began").assign(search=np.argsort(order).astype(np.int32)[search])
    if dated:
        searches["date"] = searches["began"]
    if method != "time":
        searches["began"] = np.datetime64(0, "us") + np.arange(len(searches)) * _STEP
        rows["time"] = searches["began"].to_numpy()[rows["search"]]
    return rows, searches.drop(columns=["line", "doc_id"]), method


def history_times(searches: pd.DataFrame, numbers: np.ndarray, copy: np.ndarray) -> np.ndarray:
    """For the searches with these `numbers`, the time before which their features count clicks."""
    split, began = searches["split"].cat.codes.to_numpy(), searches["began"].to_numpy()
    chance = (numbers * 0.6180339887498949 + copy * 0.7548776662466927) % 1
    seen = np.floor(numbers * (1 - MOST_STALE * chance**2)).astype(np.intp)
    return began[np.where(split[numbers] == 0, seen, split.searchsorted(split[numbers]))]
