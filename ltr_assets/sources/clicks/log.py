"""A click log as validated rows: one for each result that a search showed, or for each click if it has only those."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr_assets.errors import InputError
from ltr_assets.sources.clicks import searches
from ltr_assets.sources.clicks.outcomes import as_written, by_distinct, first_rows, outcomes
from ltr_assets.sources.clicks.positions import PINNED, page_numbers, positions
from ltr_assets.sources.clicks.roles import FURTHER, further_columns
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.server_logs import QUERY_VECTOR
from ltr_assets.sources.values import as_dates, as_text

_NAMES = ("query_id", "query", "doc_id", "title", "text", QUERY_VECTOR)
_OURS = (*_NAMES, "search_id", "date", "position", "clicked", "converted", "impressions", "action", "offset")
_LONGEST_SEARCH = pd.Timedelta(hours=1)
_LIST_LENGTH = 4


@dataclass(frozen=True)
class Log:
    """`rows` has `search`, `asked`, `doc_id`, `position`, `views`, `clicks`, `conversions`, `time` and `began`.

    `began` is when the row's search began, and `time` is that of the row's last event. Both may be NaT, and
    `position` may be NaN. The names of further columns begin with FURTHER.
    `names` is the few rows of the file that name every query and document, and `asked` is a row number in it.
    It ends with one row for each of the categories of `doc_id`.
    `shows_results` is false for a log of clicks alone. `single` is false where a `search` sums up several.
    """

    rows: pd.DataFrame
    names: pd.DataFrame
    shows_results: bool
    single: bool


def read_log(frame: pd.DataFrame, reading: Reading, *, by_id: bool) -> Log:
    """`by_id` says that another table knows the log's `query_id`. The frame is emptied, since it may be huge."""
    path, header = reading.file(frame.index[0]), list(frame.columns)
    if by_id and "search_id" in frame and not {"query_id", "query"} & set(header):
        frame["query_id"] = as_text(frame["search_id"])
    rows = outcomes(frame, reading).assign(position=positions(frame, reading), time=_times(frame, reading))
    rows["doc_id"] = frame["doc_id"].astype("category")
    reading.error(
        "values_valid", frame["doc_id"][rows["doc_id"].isna() & (rows["views"] > 0)], "doc_id is empty", "Fill it in."
    )
    rows["search"] = pd.factorize(as_text(frame["search_id"]))[0] if "search_id" in frame else -1
    asked = _queries(frame, rows["search"].to_numpy(), by_id=by_id)
    if "search_id" not in frame and "query_id" in frame:
        rows["search"] = _ids_of_single_searches(frame["query_id"], rows)
    named = np.concatenate([first_rows(asked.naming), first_rows(rows["doc_id"].cat.codes.to_numpy())])
    names = _names(frame, named, asked)
    rows["asked"] = asked.codes.astype(np.int32)
    ours = (*_OURS, "page") if page_numbers(frame) is not None else _OURS
    rows = rows.assign(**further_columns(frame, [name for name in frame if name not in ours], reading))
    for name in header:
        del frame[name]
    del asked
    pa.default_memory_pool().release_unused()  # Arrow would keep the memory of the file's text
    reading.raise_errors()

    rows = _left_out(rows, rows["asked"] < 0, "a row has no query", reading)
    rows = _left_out(rows, rows["views"] == 0, None, reading)
    if not rows["clicks"].any():
        advice = [finding.message for finding in reading.findings if "[data.actions]" in finding.message]
        raise InputError(f"{path} has no click. {''.join(advice) or 'Write 1 under `clicked` for each one.'}")
    shows_results, counted = _shows_results(rows), bool(rows["views"].gt(1).any())
    if shows_results:
        rows = _left_out(rows, rows["position"] == PINNED, "a result is pinned at position 0", reading)
    else:
        rows = rows[rows["clicks"] > 0]
    search, single = searches.find_searches(rows, shows_results=shows_results, counted=counted)
    rows["search"] = search.astype(np.int32)
    rows = searches.one_row_a_result(_with_beginnings(rows, reading), single=single)
    if not shows_results:
        _refuse_unread_clicks(rows, header, reading)
        rows["position"] = np.float32("nan")
    return Log(rows, names, shows_results, single)


@dataclass(frozen=True)
class _Asked:
    """Each row's query as a code, -1 where it has none. `naming` is the code only where the row itself names it."""

    codes: np.ndarray
    naming: np.ndarray


def _queries(frame: pd.DataFrame, search: np.ndarray, *, by_id: bool) -> _Asked:
    """A row that names no query, such as a click that was logged apart, has the query of its search."""
    given = {name: pd.factorize(frame[name])[0] for name in ("query_id", "query") if name in frame}
    given = {name: codes for name, codes in given.items() if codes.max() >= 0}
    if not given:
        return _Asked(np.zeros(len(frame), np.intp), np.zeros(1, np.intp))
    needed = given.get("query_id" if by_id else "query", next(iter(given.values())))
    naming = np.full(len(frame), -1)
    naming[needed >= 0] = searches.combined(*(codes[needed >= 0] for codes in given.values()))
    codes = naming.copy()
    for owner in (search, given.get("query_id")):
        if owner is not None and (codes < 0).any():
            of_owner, known = np.full(owner.max() + 2, -1), (codes >= 0) & (owner >= 0)
            of_owner[owner[known]] = codes[known]
            codes = np.where(codes < 0, of_owner[owner], codes)
    return _Asked(codes, naming)


def _names(frame: pd.DataFrame, named: np.ndarray, asked: _Asked) -> pd.DataFrame:
    """The rows at `named`, each with the query that it was found to have. Row n has the query with the code n."""
    names = frame.iloc[named][[name for name in _NAMES if name in frame]]
    names = names.dropna(axis=1, how="all")
    if not {"query_id", "query"} & set(names):
        return names.assign(query_id="search")
    asking = np.maximum(asked.codes[named], 0)
    return names.assign(**{name: names[name].array.take(asking) for name in ("query_id", "query") if name in names})


def _ids_of_single_searches(ids: pd.Series, rows: pd.DataFrame) -> np.ndarray | int:
    """The codes of `query_id` if each names one search, as many tools have it; else -1."""
    codes = pd.factorize(ids)[0]
    shown = (rows["clicks"] == 0).to_numpy()
    results = searches.combined(codes[shown], rows["doc_id"].cat.codes.to_numpy()[shown]) if shown.any() else codes[:0]
    times = rows["time"].groupby(codes)
    lasting = (times.max() - times.min() > _LONGEST_SEARCH).mean() > 0.05
    repeats = results.max(initial=-1) + 1 < 0.95 * len(results)
    return -1 if lasting or repeats or not shown.any() else codes


def _times(frame: pd.DataFrame, reading: Reading) -> pd.Series:
    if "date" not in frame:
        return pd.Series(pd.NaT, frame.index, "datetime64[us]")
    return by_distinct(as_written(frame, "date", reading), lambda cells: as_dates(cells, reading))


def _with_beginnings(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A search stays whole, in the period in which it began."""
    began = rows["time"].groupby(rows["search"].to_numpy()).transform("min")
    if began.notna().any():
        undated = rows["doc_id"][began.isna().to_numpy()]
        reading.error("values_valid", undated, "an impression has no time", "Fill it in, or remove the row.")
        reading.raise_errors()
    return rows.assign(began=began.to_numpy(), time=np.fmax(rows["time"].to_numpy(), began.to_numpy()))


def _left_out(rows: pd.DataFrame, chosen: pd.Series, problem: str | None, reading: Reading) -> pd.DataFrame:
    if not chosen.any():
        return rows
    if problem:
        reading.warn("clicks_informative", rows["doc_id"][chosen], problem, "It is left out.")
    return rows[~chosen]


def _shows_results(rows: pd.DataFrame) -> bool:
    """Whether the log has results that were not clicked. A few beside a long log of clicks alone do not count."""
    return bool((rows["views"] - rows["clicks"]).sum() > 0.2 * rows["clicks"].sum())


def _refuse_unread_clicks(rows: pd.DataFrame, header: list[str], reading: Reading) -> None:
    """Without a `clicked` column every row counts as a click, which is wrong if the column only has another name."""
    flags = [name for name in rows if name.startswith(FURTHER) and re.search("(?i)click", name)]
    lists = rows["position"].notna().all() and len(rows) >= _LIST_LENGTH * rows["search"].nunique()
    if not {"clicked", "action"} & set(header) and (lists or flags):
        raise InputError(missing_column([("clicked",)], header, reading.file(rows.index[0])))
