"""JSON Lines, as BEIR and search engines write them, or one JSON array or object that holds the rows."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import inner_fields, known_names
from ltr_assets.sources.formats import ubi
from ltr_assets.sources.formats.nested_json import rows_within
from ltr_assets.sources.formats.typed_cells import from_values, to_frame
from ltr_assets.sources.reading import Reading

_MAX_KEYS = 2000
_RECORDS_TO_TELL = 100
_VISIBLE = re.compile(r"\S")


def recognises(lines: list[str], role: str) -> bool:
    return "".join("".join(lines)[:200].split()).startswith(("{", "[{", "[]"))


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        nested = role in ("documents", "candidates")
        return ((line, _fields(record, nested=nested)) for line, record in _records(text, path, role, reading))

    try:
        if role == "clicks" and any(ubi.recognises(record) for _, record in islice(records(), _RECORDS_TO_TELL)):
            return ubi.events(records(), path, reading)
        return _table(records(), path, reading)
    except UnicodeEncodeError as error:
        raise InputError(f"{path}: {error.object[:80]!a} holds half of a character. Correct that escape.") from None


def _table(records: Iterator[tuple[int, dict[str, Any]]], path: Path, reading: Reading) -> pd.DataFrame:
    lines: list[int] = []
    columns: dict[str, list[Any]] = {}
    for line, record in records:
        if not record.keys() <= columns.keys():
            columns |= {name: [None] * len(lines) for name in record if name not in columns}
            if len(columns) > _MAX_KEYS:
                raise InputError(
                    f"{path}, line {line}: there are more than {_MAX_KEYS:,} different keys. Keep those that matter."
                )
        lines.append(line)
        for name, column in columns.items():
            column.append(record.get(name))
    return to_frame(list(columns), list(map(from_values, columns.values())), reading.index(path, lines), reading)


def _records(text: str, path: Path, role: str, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its line, or with its number if the file is one array or object."""
    values = _values(text, path)
    first = list(islice(values, 2))
    rows = first[0][1] if len(first) == 1 else None
    if isinstance(rows, dict):
        rows = rows_within(rows, role, known_names(role, reading))
    if isinstance(rows, list):
        reading.counted_by_row.add(path)
    for row, record in enumerate(rows, 1) if isinstance(rows, list) else chain(first, values):
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {row}: {str(record)[:80]!r} is not an object. Write one object a row.")
        yield row, record


def _values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The JSON values that follow one another, each with its first line. A value may take many lines."""
    decode, line, start, end = json.JSONDecoder().raw_decode, 1, 0, 0
    while visible := _VISIBLE.search(text, end):
        line += text.count("\n", start, start := visible.start())
        try:
            value, end = decode(text, start)
        except (ValueError, RecursionError) as error:
            shown = text[start : start + 80].partition("\n")[0]
            if shown.startswith("[") or shown.strip() == "{":
                line = getattr(error, "lineno", line)
                shown = text.split("\n", line)[line - 1].strip()[:80]
            raise InputError(
                f"{path}, line {line}: not valid JSON ({getattr(error, 'msg', 'too long or too deep')}): {shown!r}. "
                "Correct it, or export the file again."
            ) from None
        yield line, value


def _fields(record: dict[str, Any], *, nested: bool) -> dict[str, Any]:
    """An engine's hit is unwrapped, and a document's `metadata.year` and the like become columns."""
    if isinstance(source := record.get("_source"), dict):
        record = source if {"id", "_id"} & set(source) else {"_id": record.get("_id"), **source}
    if not nested:
        return record
    return {name: value for name, value in record.items() if not isinstance(value, dict)} | inner_fields(record)
