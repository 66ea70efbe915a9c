"""OpenSearch's User Behavior Insights: query records and events, one row each.

UBI's `query_id` names one search. Queries and events may be in different files, so `clicks.log` joins them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.sources.reading import Reading

_COLUMNS = ["search_id", "query", "date", "application", "offset", "ubi_action", "doc_id", "position"]
_OFFSET = ("from", "offset", "start")
_PAGE = ("page", "page_number", "page_num")
_PAGE_SIZE = ("size", "page_size", "per_page", "rows", "limit")


def recognises(record: dict[str, Any]) -> bool:
    is_query = "user_query" in record and not record.keys() & {"position", "rank"}
    return is_query or "action_name" in record


def events(records: Iterator[tuple[int, dict[str, Any]]], path: Path, reading: Reading) -> pd.DataFrame:
    """A query record has no `ubi_action`: it gives one row without a `doc_id`, and one for each hit."""
    lines, contexts = [], {}
    rows: list[Any] = []
    listed = [(line, record) for line, record in records if record.get("query_id") is not None]
    page_size = max((len(_hits(record)) for _, record in listed), default=0)
    first_page = min([1, *(page for _, record in listed if (page := _whole(record, _PAGE)) is not None)])
    for line, record in listed:
        search = [record.get(name) for name in ("query_id", "user_query", "timestamp", "application")]
        offset, page = _whole(record, _OFFSET), _whole(record, _PAGE)
        if offset is None and page is not None:
            offset = (page - first_page) * (_whole(record, _PAGE_SIZE) or page_size)
        contexts[len(rows)] = _context(record)
        for row in _rows(record):
            lines.append(line)
            rows.append([None if value is None else str(value) for value in (*search, offset, *row)])
    context = pd.DataFrame.from_dict({row: given for row, given in contexts.items() if given}, "index", "str")
    return pd.DataFrame(rows, columns=_COLUMNS, dtype="str").join(context).set_axis(reading.index(path, lines))


def _rows(record: dict[str, Any]) -> Iterator[tuple[Any, Any, Any]]:
    if "action_name" not in record:
        yield None, None, None
        yield from ((None, hit, place) for place, hit in enumerate(_hits(record), 1))
        return
    ordinal = _inner(record, "event_attributes", "position", "ordinal")
    place = ordinal.get("index") if isinstance(ordinal, dict) else ordinal  # as UBI 1.0 to 1.2 have it
    yield str(record["action_name"]), _inner(record, "event_attributes", "object", "object_id"), place


def _hits(record: dict[str, Any]) -> list[Any]:
    hits = record.get("query_response_hit_ids") or record.get("query_response_object_ids")
    return hits if isinstance(hits, list) else []


def _whole(record: dict[str, Any], names: tuple[str, ...]) -> int | None:
    """The first of these attributes that is a whole number. UBI leaves it to each application to name its paging."""
    places = (("query_attributes",), ("event_attributes",), ("event_attributes", "position"), ())
    values = (str(_inner(record, *place, name)) for place in places for name in names)
    return next((int(value) for value in values if value.isdecimal() and len(value) < 8), None)


def _context(record: dict[str, Any]) -> dict[str, str]:
    attributes, paging = record.get("query_attributes"), (*_OFFSET, *_PAGE, *_PAGE_SIZE)
    given = attributes.items() if isinstance(attributes, dict) else ()
    return {f"context.{n}": str(v) for n, v in given if n not in paging and isinstance(v, str | int | float)}


def _inner(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
