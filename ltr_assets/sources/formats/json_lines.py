"""JSON Lines, as BEIR and search engines write them, or one JSON array of objects."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import inner_fields
from ltr_assets.sources.formats import ubi
from ltr_assets.sources.formats.typed_cells import from_values, to_frame
from ltr_assets.sources.reading import Reading

_MAX_KEYS = 2000
_RECORDS_TO_TELL = 100


def recognises(lines: list[str], role: str) -> bool:
    return "".join("".join(lines)[:200].split()).startswith(("{", "[{", "[]"))


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        return ((line, _fields(record, nested=role == "documents")) for line, record in _records(text, path, reading))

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


def _records(text: str, path: Path, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    decode = json.JSONDecoder().decode
    whole = text.lstrip().startswith("[")
    if whole:
        reading.counted_by_row.add(path)
    for number, line in enumerate([text] if whole else text.split("\n"), 1):
        if not line or line.isspace():
            continue
        try:
            value = decode(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number - 1 + getattr(error, 'lineno', 1)}: not valid JSON "
                f"({getattr(error, 'msg', 'too long or too deep')}): {line[:80]!r}. Write one whole object a line."
            ) from None
        for row, record in enumerate(value if whole else [value], number):
            if not isinstance(record, dict):
                raise InputError(f"{path}, row {row}: {str(record)[:80]!r} is not an object. Write one object a row.")
            yield row, record


def _fields(record: dict[str, Any], *, nested: bool) -> dict[str, Any]:
    """An engine's hit is unwrapped, and a document's `metadata.year` and the like become columns."""
    if isinstance(source := record.get("_source"), dict):
        record = source if {"id", "_id"} & set(source) else {"_id": record.get("_id"), **source}
    if not nested:
        return record
    return {name: value for name, value in (record | inner_fields(record)).items() if not isinstance(value, dict)}
