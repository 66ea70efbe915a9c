"""What each further column of a log is: context of the search, a value of the result, or something to leave out."""

import re

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError, suggest
from ltr_assets.schema import HISTORY_UNTIL, column_kind
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.kinds import typed
from ltr_assets.sources.reading import Reading

FURTHER = "+"
"""Begins the name of a further column among a log's rows, so that it cannot be taken for one of ours."""

_USED = {"context": "context", "value": "value of the result"}
_UNUSED = {"outcome": "an outcome", "id": "an id", "ignore": "data.roles"}
_RESERVED = ("query_id", "query", "doc_id", "title", "text", "date", "split", "relevance", "vector", HISTORY_UNTIL)
_TRAFFIC = ("frequency", "freq", "searches", "query_count", "search_volume")
# Whole names in `plain` form. The first that matches gives the reason.
_LEFT_OUT_BY_NAME = {
    "an id": r"(u?u?id|ip|ipaddress|email|cookie|user(name)?|session|visit(or)?|customer|client)"
    r"|(user|session|visit|visitor|client|customer|account|anon(ymous)?|device|cookie|search|request|impression|event"
    r"|order|trace|transaction|pageview|row)(pseudo)?(u?u?id|key|hash)",
    "an outcome": r".*(revenue|dwell|grossbooking|ordervalue|timeonpage|timespent).*|gmv|booked|bought|bounced?"
    r"|(add(ed)?to)?(cart|basket)|purchase|ordered|(num|n|total)clicks|clickcount|click(position|rank|order)|ctr",
    "how it was ranked": r"(abs(olute)?|original|shown|display|result|list|page|serp|engine|avg|average)?"
    r"(position|rank|slot|index)(onpage|inlist)?|score|enginescore|modelversion|team|ranker|explored|propensity"
    r"|experiment|variant|random(bool|i[sz]ed)|shuffled",
}
_SAMPLED_ROWS = 300_000
_LEAST_CASES = 20
_NEARLY_ALWAYS = 0.95


def further_columns(frame: pd.DataFrame, names: list[str], reading: Reading) -> dict[str, pd.Series]:
    """Those of `names` that may become features, as float32 or categories. A name alone rules the others out."""
    columns = {}
    for name in names:
        told = _told(name, reading)
        why = _UNUSED.get(told or "") or (None if told else _left_out_by_name(name))
        if why or own_name(name) in _RESERVED:
            reading.leave_out(frame, [name], why or "its name is taken")
        elif (column := typed(frame[name].rename(own_name(name)), reading)) is not None:
            if (kind := column_kind(column)) == "date":
                reading.leave_out(frame, [name], "a time")
            else:
                columns[FURTHER + name] = column.astype(np.float32 if kind == "number" else "category")
    return columns


def own_name(column: str) -> str:
    """The name by which a request gives the column."""
    return re.sub(r"^(context|value)\.", "", column.removeprefix(FURTHER))


def assign_roles(rows: pd.DataFrame, reading: Reading, *, shows_results: bool) -> dict[str, str]:
    """`context` or `value` for each further column that is used. `rows` must hold no test search."""
    sample = rows[rows["search"].to_numpy() % (1 + len(rows) // _SAMPLED_ROWS) == 0].reset_index(drop=True)
    roles = {}
    for column in (name for name in rows if name.startswith(FURTHER)):
        name = column.removeprefix(FURTHER)
        marked = name.partition(".")[0] if own_name(name) != name else None
        found = _role(sample, sample[column], shows_results=shows_results)
        # A prefix tells context from value. Only the setting lets in what looks like an outcome or an id.
        role = _told(name, reading) or (marked if marked and found in _USED else found)
        if role == "value" and not shows_results:
            role = "known for clicked results only"
        elif rows[column].isna().all():
            role = "no usable value"
        reading.read_as(rows, name, _USED.get(role, f"not used ({role})"))
        if role in _USED:
            roles[column] = role
    return roles


def context_of_queries(queries: pd.DataFrame, reading: Reading, *, of_log: bool) -> list[str]:
    """The queries' columns that are context. Beside judgments, a column is so only if `data.roles` says it."""
    chosen = []
    for name in (name for name in queries if name not in (*_RESERVED, *_TRAFFIC)):
        told = _told(name, reading)
        usable = column_kind(queries[name]) in ("number", "category") and not _left_out_by_name(name)
        if (told == "context" and column_kind(queries[name]) != "date") or (of_log and usable and not told):
            chosen.append(name)
            reading.read_as(queries, name, "context", table="queries")
    return chosen


def refuse_unknown_roles(columns: list[str], reading: Reading) -> None:
    known = {plain(spelling) for name in columns for spelling in (name, own_name(name))}
    for name in reading.settings.data.roles:
        if plain(name) not in known:
            hint = suggest(name, columns)
            raise InputError(f"data.roles names {name!r}, which is no column of the log or of the queries. {hint}")


def _told(name: str, reading: Reading) -> str | None:
    told = {plain(column): role for column, role in reading.settings.data.roles.items()}
    return told.get(plain(name)) or told.get(plain(own_name(name)))


def _left_out_by_name(name: str) -> str | None:
    if name.startswith("meta."):
        return "bookkeeping"
    return next((why for why, names in _LEFT_OUT_BY_NAME.items() if re.fullmatch(names, plain(own_name(name)))), None)


def _role(rows: pd.DataFrame, column: pd.Series, *, shows_results: bool) -> str:
    """`context`, `value`, or the reason to leave the column out."""
    codes, search = pd.Series(pd.factorize(column, use_na_sentinel=False)[0]), rows["search"]
    if not codes.any():
        return "it never changes"
    lists = search.duplicated(keep=False)
    varies = column[lists].groupby(search[lists]).nunique() > 1
    constant = varies.mean() < 1 - _NEARLY_ALWAYS
    clicked = rows["clicks"] > 0
    if shows_results and (_only_after(clicked, codes) or _only_after(clicked.groupby(search).transform("any"), codes)):
        return "an outcome"
    if column_kind(column) == "category" and column.nunique() > max(_LEAST_CASES, search.nunique() / 2) and constant:
        return "an id"
    if not shows_results:
        # Most searches have one row, so every column looks constant, even the clicked product's own price.
        trusted = constant if len(varies) >= _LEAST_CASES else column_kind(column) == "category"
        return "context" if trusted and not _follows_from(rows["doc_id"], codes) else "value"
    if constant:
        return "context"
    if column_kind(column) == "number" and (column - rows["position"]).nunique() == 1:
        return "how it was ranked"
    return "value"


def _only_after(clicked: pd.Series, codes: pd.Series) -> bool:
    """Whether a column departs from its resting value, such as blank or 0, only where there was a click."""
    if clicked.mean() > _NEARLY_ALWAYS - 0.05:
        return False
    return bool(clicked[codes != codes[~clicked].mode().iloc[0]].mean() >= _NEARLY_ALWAYS)


def _follows_from(documents: pd.Series, codes: pd.Series) -> bool:
    """Whether a document's rows agree on the column far more often than any two rows do."""
    earlier = codes.groupby(documents.cat.codes).shift()
    if earlier.count() < _LEAST_CASES:
        return True
    by_chance = (codes.value_counts(normalize=True) ** 2).sum()
    return bool((codes == earlier).sum() / earlier.count() - by_chance > (1 - by_chance) / 2)
