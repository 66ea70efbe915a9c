"""What each file and column of a data set was read as. `ltr validate` and the report show it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ltr_assets.sources.aliases import plain


@dataclass
class _File:
    read_as: str
    rows: int | None = None
    uses: dict[str, str] = field(default_factory=dict)  # by the header as it is written
    headers: dict[str, str] = field(default_factory=dict)  # by our name for the column


class Listing:
    """A column counts as not used until the step that uses it says so."""

    def __init__(self) -> None:
        self._files: dict[Path, _File] = {}

    def add_file(self, path: Path, role: str) -> None:
        self._files[path] = _File(role)

    def skip_file(self, path: Path, why: str) -> None:
        self._files[path] = _File(f"not read ({why})")

    def add_columns(self, path: Path, rows: int, headers: Mapping[str, str]) -> None:
        """`headers` maps our name for each column to the file's."""
        file = self._files[path]
        file.rows, file.headers = rows, {plain(name): header for name, header in headers.items()} | dict(headers)
        file.uses = dict.fromkeys(headers.values(), f"not used (no part of the {file.read_as})") | file.uses

    def skip_column(self, path: Path, header: str, why: str) -> None:
        """For a column that never reaches the table."""
        self._files[path].uses[header] = f"not used ({why})"

    def mark(self, path: Path, names: list[str], use: str) -> None:
        """Set a column's use, in `path` and in the table's other files. It goes by the first of `names` found."""
        role = self._files[path].read_as if path in self._files else None
        for file in (file for file in self._files.values() if file.read_as == role):
            if known := [file.headers[key] for key in (*names, *map(plain, names)) if key in file.headers]:
                file.uses[known[0]] = use

    def entries(self, folder: Path) -> list[dict[str, Any]]:
        """One JSON object a file, with its path from `folder`."""
        root = folder if folder.is_dir() else folder.parent
        return [
            {
                "file": Path(os.path.relpath(path, root)).as_posix(),
                "read_as": file.read_as,
                "rows": file.rows,
                "columns": file.uses,
            }
            for path, file in self._files.items()
        ]


def columns_by_use(columns: Mapping[str, str]) -> dict[str, list[str]]:
    """A file's headers under each use, with those that are not used last."""
    groups: dict[str, list[str]] = {}
    for header, use in sorted(columns.items(), key=lambda column: column[1].startswith("not used")):
        groups.setdefault(use, []).append(header)
    return groups
