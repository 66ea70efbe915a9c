"""Quepid's detailed export, which is CSV with its own way of quoting."""

import re
from pathlib import Path

import pandas as pd

from ltr_assets.sources.formats import delimited
from ltr_assets.sources.reading import Reading

# Quepid doubles every quotation mark, but encloses a field only if it holds a comma or a line break.
_FIELD = re.compile(r'(?<![^,\n])(?:"(?:[^"]|"")*+"(?![^,\n])|(?P<bare>[^,\n"]*+""[^,\n]*))')


def recognises(lines: list[str], role: str) -> bool:
    return lines[0].startswith("Team Name,Case Name,Case ID,Query Text,")


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    reading.partly_graded.add(path)  # it lists every result, rated or not
    enclosed = _FIELD.sub(lambda field: f'"{field[0]}"' if field["bare"] else field[0], text)
    return delimited.read(enclosed, path, role, reading)
