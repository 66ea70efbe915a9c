"""Requests out of files of queries and of candidates, in any format that a data set may have."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.request import Request
from ltr_assets.schema import MAX_CANDIDATES
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.cells import is_missing
from ltr_assets.sources.formats import read_table
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_text


@dataclass(frozen=True)
class FileRequest:
    """A request with its origin. `place` is the file and line that an error should name."""

    request: Request
    query_id: str | None = None
    place: str = ""

    def changed(self, place: str | None = None, **fields: Any) -> Self:
        return replace(self, request=replace(self.request, **fields), place=place or self.place)


def read_queries(path: Path, ranker: BundleRanker) -> list[FileRequest]:
    """The file's columns that the model knows as context become each request's context."""
    reading = _reading(ranker)
    table = read_table(path, "queries", reading)
    if "query" not in table:
        raise InputError(f"{path} has no column 'query'. Put that word on its first line.")
    table = table.assign(query=as_text(table["query"]).fillna(""))
    ids = as_text(table["query_id"]).fillna(table["query"]) if "query_id" in table else table["query"]
    known = set(map(plain, ranker.bundle.about.get("context", ())))
    context = [name for name in table if plain(name) in known]

    def request(row: dict[Any, Any]) -> Request:
        given = {name: row[name] for name in context}
        return Request(row["query"], date=row.get("date"), vector=row.get("vector"), context=given)

    return [
        FileRequest(request(row), query_id, reading.where(line))
        for line, query_id, row in zip(table.index, ids, table.to_dict("records"), strict=True)
    ]


def with_candidates(queries: list[FileRequest], path: Path, ranker: BundleRanker) -> list[FileRequest]:
    """Each query with its rows of the file; where the rows name no query, with all of them.

    With no `queries`, they are those that the rows name.
    """
    reading, is_table = _reading(ranker), ranker.bundle.about["kind"] == "table"
    rows = read_table(path, "features" if is_table else "candidates", reading)
    if path in reading.sparse:
        rows = rows.reindex(columns=rows.columns.union(ranker.feature_names, sort=False), fill_value=0.0)
    if not is_table:
        # The ranker matches these to its own columns, as it does in any request. Its documents may have a `score`.
        guessed = (name for name in ("title", "text", "rank", "score") if f"candidates.{name}" in reading.renamed)
        rows = rows.rename(columns={name: reading.renamed[f"candidates.{name}"] for name in guessed})
    # A grade must not reach the id that a row without one gets.
    rows = rows.drop(columns=["relevance", "split"], errors="ignore")
    if not (queries or is_table or "query" in rows):
        raise InputError(f"{path} has no column 'query'. Add it, give a QUERY, or pass --queries.")
    given = (lambda table: table) if is_table else _documents
    key = next((name for name in ("query_id", "query") if name in rows), None)
    if key is None:
        return [asked.changed(str(path), candidates=given(rows)) for asked in queries or [FileRequest(Request(""))]]
    if queries and queries[0].query_id is None:
        key = "query" if "query" in rows else key
    groups: dict[Any, pd.DataFrame] = dict(iter(rows.groupby(as_text(rows[key]).fillna(""), sort=False)))
    if not queries:
        queries = [FileRequest(Request(_query_of(group)), name) for name, group in groups.items()]
    completed = []
    for asked in queries:
        name = asked.query_id if key == "query_id" and asked.query_id else asked.request.query
        if name in groups:
            place = f"{reading.where(groups[name].index[0])} and that query's other rows"
            completed.append(asked.changed(place, candidates=given(groups[name])))
    if not completed:
        raise InputError(f"No `{key}` in {path} matches a query, such as {name!r:.80}. Correct it, or drop the column.")
    return completed


def _reading(ranker: BundleRanker) -> Reading:
    """Files have the data set's column names. Their cells stay text, for the ranker to read as training did."""
    columns = ranker.bundle.about["settings"].get("data", {}).get("columns", {})
    return Reading(Settings().updated({"data": {"columns": columns}}))


def _documents(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """A table cannot leave a key out, so an empty cell stands for that: the document keeps its stored value."""
    records = rows.head(MAX_CANDIDATES + 1).to_dict("records")
    return [{name: cell for name, cell in row.items() if name == "doc_id" or not is_missing(cell)} for row in records]


def _query_of(rows: pd.DataFrame) -> str:
    return str(next(iter(rows["query"].dropna()), "")) if "query" in rows else ""
