"""Requests out of files of queries and of candidates, in any format that a data set may have."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.sources.formats import read_table
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_text


@dataclass(frozen=True)
class Asked:
    """One request. `place` is the file and line that an error should name."""

    query: str
    query_id: str | None = None
    candidates: Any = None
    date: Any = None
    vector: Any = None
    place: str = ""


def read_queries(path: Path) -> list[Asked]:
    reading = Reading(Settings())
    table = read_table(path, "queries", reading)
    if "query" not in table:
        raise InputError(f"{path} has no column 'query'. Put that word on its first line.")
    table = table.assign(query=as_text(table["query"]).fillna(""))
    ids = as_text(table["query_id"]).fillna(table["query"]) if "query_id" in table else table["query"]
    return [
        Asked(row["query"], query_id, None, row.get("date"), row.get("vector"), reading.where(line))
        for line, query_id, row in zip(table.index, ids, table.to_dict("records"), strict=True)
    ]


def with_candidates(queries: list[Asked], path: Path, ranker: BundleRanker) -> list[Asked]:
    """Each query with its rows of the file; where the rows name no query, with all of them.

    With no `queries`, they are those that the rows name.
    """
    reading, is_table = Reading(Settings()), ranker.bundle.about["kind"] == "table"
    rows = read_table(path, "features" if is_table else "candidates", reading)
    if path in reading.sparse:
        rows = rows.reindex(columns=rows.columns.union(ranker.feature_names, sort=False), fill_value=0.0)
    # A grade must not reach the id that a row without one gets.
    rows = rows.drop(columns=["relevance", "split"], errors="ignore")
    if not (queries or is_table or "query" in rows):
        raise InputError(f"{path} has no column 'query'. Add it, give a QUERY, or pass --queries.")
    key = next((name for name in ("query_id", "query") if name in rows), None)
    if key is None:
        return [replace(asked, candidates=rows, place=str(path)) for asked in queries or [Asked("")]]
    if queries and queries[0].query_id is None:
        key = "query" if "query" in rows else key
    groups: dict[Any, pd.DataFrame] = dict(iter(rows.groupby(as_text(rows[key]).fillna(""), sort=False)))
    if not queries:
        queries = [Asked(_query_of(group), name) for name, group in groups.items()]
    completed = []
    for asked in queries:
        name = asked.query_id if key == "query_id" and asked.query_id else asked.query
        if name in groups:
            place = f"{reading.where(groups[name].index[0])} and that query's other rows"
            completed.append(replace(asked, candidates=groups[name], place=place))
    if not completed:
        raise InputError(f"No `{key}` in {path} matches a query, such as {name!r:.80}. Correct it, or drop the column.")
    return completed


def _query_of(rows: pd.DataFrame) -> str:
    return str(next(iter(rows["query"].dropna()), "")) if "query" in rows else ""
