"""OpenSearch's User Behavior Insights: query records and events, one row each.

UBI's `query_id` names one search. Queries and events may be in different files, so `clicks.log` joins them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.sources.reading import Reading

_ACTIONS = {
    "impression": "shown",
    **dict.fromkeys(("click", "item_click", "result_click", "click_through"), "clicked"),
    **dict.fromkeys(("add_to_cart", "purchase", "conversion"), "converted"),
}
_COLUMNS = ["search_id", "query", "date", "application", "ubi_action", "doc_id", "position"]


def recognises(record: dict[str, Any]) -> bool:
    is_query = "user_query" in record and not record.keys() & {"position", "rank"}
    return is_query or "action_name" in record


def events(records: Iterator[tuple[int, dict[str, Any]]], path: Path, reading: Reading) -> pd.DataFrame:
    lines, rows = [], []
    for line, record in records:
        if record.get("query_id") is not None:
            search = [record.get(name) for name in ("query_id", "user_query", "timestamp", "application")]
            for row in _rows(record):
                lines.append(line)
                rows.append([None if value is None else str(value) for value in (*search, *row)])
    return pd.DataFrame(rows, reading.index(path, lines), _COLUMNS, dtype="str")


def _rows(record: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    if "action_name" not in record:
        yield "searched", None, None
        hits = record.get("query_response_hit_ids") or record.get("query_response_object_ids")
        yield from (("returned", hit, place) for place, hit in enumerate(hits if isinstance(hits, list) else [], 1))
    elif action := _ACTIONS.get(str(record["action_name"]).lower()):
        yield action, _attribute(record, "object", "object_id"), _attribute(record, "position", "ordinal")


def _attribute(record: dict[str, Any], part: str, name: str) -> Any:
    value: Any = record
    for key in ("event_attributes", part, name):
        value = value.get(key) if isinstance(value, dict) else None
    return value
