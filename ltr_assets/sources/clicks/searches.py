"""Which rows of a log make one search, and which searches no person made."""

import numpy as np
import pandas as pd

from ltr_assets.sources.reading import Reading

_NEARLY_ALL = 0.9
_LONGEST_PAUSE = np.timedelta64(30, "m")
# A search is a crawler's if it clicks all of at least this many results, or nearly all of twice as many.
_CRAWLED_RESULTS = 4


def combined(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination of the others, counted from 0 in order of first use. A code may be -1."""
    joint = codes[0].astype(np.int64)
    for more in codes[1:]:
        joint = pd.factorize(joint * (int(more.max()) + 2) + more)[0]
    return joint


def find_searches(rows: pd.DataFrame, *, shows_results: bool, counted: bool) -> tuple[np.ndarray, bool]:
    """A number for each row's search, and whether those are single searches and not sums of several."""
    query, each_row = rows["asked"].to_numpy(), np.arange(len(rows))
    if (named := rows["search"].to_numpy() >= 0).any():
        return combined(np.where(named, rows["search"], len(rows) + each_row), query), not counted
    if not shows_results:
        return each_row, not counted
    together = combined(query, pd.factorize(rows["time"])[0])
    if counted or rows["position"].isna().all():
        return together, False
    places = combined(together, rows["position"].fillna(0).to_numpy(np.int64))
    if places.max() + 1 >= _NEARLY_ALL * len(rows) >= 1.5 * (together.max() + 1):
        return together, True
    # The times do not tell searches apart, but a list that was written in order ends where the positions start again.
    paused = np.abs(np.diff(rows["time"].to_numpy())) > _LONGEST_PAUSE
    runs = np.append(0, np.cumsum((np.diff(query) != 0) | (np.diff(rows["position"].to_numpy()) <= 0) | paused))
    return (runs, True) if len(rows) >= 2 * (runs[-1] + 1) else (together, False)


def one_row_a_result(rows: pd.DataFrame, *, single: bool) -> pd.DataFrame:
    """A result's rows merged within each `single` search, such as its impression and its click. Repeats count once."""
    if not single:
        return rows
    result = rows["search"].to_numpy(np.int64) * len(rows["doc_id"].cat.categories) + rows["doc_id"].cat.codes
    ordered = np.sort(result.to_numpy())  # a hash table of ten million results would take far more time and memory
    if not len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        return rows
    again = result.isin(repeated).to_numpy()
    ways = dict.fromkeys([*rows, "line"], "first") | dict.fromkeys(("views", "clicks", "conversions", "time"), "max")
    merged = rows[again].assign(line=rows.index[again]).groupby(result.to_numpy()[again], sort=False).agg(ways)
    return pd.concat([rows[~again], merged.set_index("line").rename_axis(None).astype(rows.dtypes)])


def without_crawlers(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    search = rows["search"].to_numpy()
    shown, clicked = np.bincount(search), np.bincount(search, rows["clicks"] > 0)
    needed = np.where(shown < 2 * _CRAWLED_RESULTS, shown, _NEARLY_ALL * shown)
    crawled = ((shown >= _CRAWLED_RESULTS) & (clicked >= needed))[search] & rows["position"].notna().to_numpy()
    if not crawled.any():
        return rows
    firsts = rows["search"][crawled].drop_duplicates()
    outcome = f"Such searches are taken for a crawler's, and {len(firsts):,} are left out."
    reading.warn("clicks_informative", pd.Series(np.nan, firsts.index), "a search clicks all that it shows", outcome)
    return rows[~crawled]
