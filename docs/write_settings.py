"""Write docs/settings.md from the settings schema: `make docs`."""

import json
from pathlib import Path
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.config.section import Section

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

<!-- Written by `make docs` from the docstrings in ltr_assets/config/. Edit those. -->

Every setting is optional. Write it in `ltr.toml` in the data set's folder:

```toml
[gate]
min_gain = 0.1
```

For one run, put it on top of that file with `ltr run DATASET --set gate.min_gain=0.1`, or in Dagster's
[Launchpad](ui.md#change-settings-for-one-run). An unknown name or a value out of range is refused before any work.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_KINDS = {"string": "text", "boolean": "`true`, `false`", "integer": "whole number", "number": "number"}


def settings_page() -> str:
    return "\n".join([INTRODUCTION, *_section(Settings, "")])


def _section(section: type[Section], table: str) -> list[str]:
    schemas = section.model_json_schema()["properties"]
    rows, tables = [], []
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            tables += _section(type(field.default), f"{table}.{name}".lstrip("."))
            continue
        if not field.description:
            raise ValueError(f"The setting {table}.{name} needs a docstring.")
        default = field.get_default(call_default_factory=True)
        shown = "" if default is None else f"`{json.dumps(default)}`"
        cells = [f"`{name}`", _values(schemas[name]), shown, " ".join(field.description.split())]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    heading = [f"## `[{table}]`", "", " ".join((section.__doc__ or "").split())] if table else ["## Before any table"]
    return [*heading, "", "| Setting | Values | Default | Meaning |", "|---|---|---|---|", *rows, "", *tables]


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_values(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{json.dumps(choice)}`" for choice in schema["enum"])
    if schema.get("type") == "array":
        return f"list of: {_values(schema.get('items', {}))}"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"table of: {_values(values)}" if isinstance(values, dict) else "table"
    bounds = " and ".join(f"{sign} {schema[bound]:,}" for bound, sign in _BOUNDS.items() if bound in schema)
    return f"{_KINDS.get(schema.get('type', ''), 'any')} {bounds}".strip()


if __name__ == "__main__":
    PAGE.write_text(settings_page(), encoding="utf-8")
