"""A stage's facts as Dagster metadata. Users' text goes into text and table values, never into Markdown."""

from collections.abc import Mapping
from typing import Any

import dagster as dg


def as_metadata(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A key that ends in `_markdown` holds Markdown that the product wrote."""
    shown = {name: value for name, value in facts.items() if name[0] != "_" and value not in (None, [])}
    return {name.removesuffix("_markdown"): _value(name, value) for name, value in shown.items()}


def _value(name: str, value: Any) -> Any:
    if name.endswith("_markdown"):
        return dg.MetadataValue.md(value)
    if name.endswith("_interval"):
        return "{:+.4f} to {:+.4f}".format(*value)
    if isinstance(value, float):
        return round(value, 4)
    if isinstance(value, list) and isinstance(value[0], dict):
        return dg.MetadataValue.table(
            [
                dg.TableRecord({column: "" if cell is None else str(cell) for column, cell in row.items()})
                for row in value
            ],
            dg.TableSchema([dg.TableColumn(column) for column in value[0]]),
        )
    return dg.MetadataValue.json(value) if isinstance(value, list | dict) else value
