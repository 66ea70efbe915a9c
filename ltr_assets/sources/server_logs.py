"""Telling the files of `ltr serve --log` from others. Unlike those, they may grow while they are read."""

import os
import re
from pathlib import Path

FORMAT = 1
_FIRST_BYTES = 4096
_NAME = re.compile(r"clicks-\d{8}-[0-9a-f]{6}\.jsonl(\.gz)?", re.IGNORECASE)
QUERY_VECTOR = "query_vector"
"""The column for the vector that a caller sent with its query."""


def is_search_log(path: Path) -> bool:
    """By the name that the server gave it, or for one that was renamed, by its first line."""
    if _NAME.fullmatch(path.name):
        return True
    if path.suffix.lower() != ".jsonl" or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return b'"log_format":' in file.readline(_FIRST_BYTES)
