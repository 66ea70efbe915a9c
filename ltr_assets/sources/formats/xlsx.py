"""Excel workbooks: the sheet whose header fits the table best."""

import datetime
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ltr_assets.errors import InputError
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.columns import known_names, refuse_wide
from ltr_assets.sources.formats.delimited import HEADER_LINES, count_known
from ltr_assets.sources.formats.typed_cells import from_values, to_frame
from ltr_assets.sources.reading import Reading

MAX_EMPTY_CELLS = 1_000_000
EMPTY_CELLS_A_FILLED = 20
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>\s*<[^/]')


def read(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    file = io.BytesIO(reading.bytes(path))
    try:
        archive = zipfile.ZipFile(file)
        reading.check_size(path, sum(member.file_size for member in archive.infolist()))
        _refuse_distant_cells(archive, path)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in loaded}
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({error}). Save it again, with no password.") from None
    known = known_names(role, reading)
    headers = {
        (name, top): list(map(str, row))
        for name, rows in sheets.items()
        for top, row in enumerate(rows[:HEADER_LINES])
        if any(row)
    }
    if not headers:
        raise InputError(f"{path} is empty. Export it again, or remove it.")
    name, top = max(headers, key=lambda place: count_known(headers[place], known))
    rows, ours = sheets[name], known.intersection(map(plain, headers[name, top]))
    for (other, place), header in headers.items():
        if ours and other != name and ours <= set(map(plain, header)) and len(sheets[other]) > place + 1:
            raise InputError(
                f"{path}: the sheets {name!r} and {other!r} both hold {role}. "
                "Put all rows on one sheet, or delete the sheet that is not needed."
            )
    for other in dict.fromkeys(other for other, _ in headers if other != name):
        reading.listing.skip_column(path, f"the sheet {other}", f"the table is on the sheet {name}")
    refuse_wide(rows[top], path)
    body = rows[top + 1 :]
    columns = [from_values([_value(row[number]) for row in body]) for number in range(len(rows[top]))]
    index = reading.index(path, np.arange(len(body)) + top + 2)
    return to_frame(headers[name, top], columns, index, reading)


def _refuse_distant_cells(archive: zipfile.ZipFile, path: Path) -> None:
    """A sheet is read as one rectangle, so a single stray cell can ask for more memory than there is."""
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        rows, letters, filled = 0, set(), 0
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            rows, filled = max(rows, int(cell[2])), filled + 1
            letters.add(cell[1])
        last = max(letters, key=lambda column: (len(column), column), default=b"")
        columns = sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(reversed(last)))
        if rows * columns - filled > MAX_EMPTY_CELLS + EMPTY_CELLS_A_FILLED * filled:
            raise InputError(
                f"{path} has a sheet that reaches row {rows:,} and column {last.decode()}, with only "
                f"{filled:,} filled cells on the way. Delete the stray cells, or save the table as CSV."
            )


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return None if cell == "" else cell
