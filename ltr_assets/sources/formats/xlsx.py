"""Excel workbooks: the sheet whose header fits the table best."""

import datetime
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import known_names, refuse_wide
from ltr_assets.sources.formats.delimited import HEADER_LINES, count_known
from ltr_assets.sources.formats.typed_cells import from_values, to_frame
from ltr_assets.sources.reading import Reading


def read(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    file = io.BytesIO(reading.bytes(path))
    try:
        reading.check_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        sheets = [sheet.to_python(skip_empty_area=False) for sheet in loaded]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({error}). Save it again, with no password.") from None
    known = known_names(role, reading)
    places = [(rows, top) for rows in sheets for top in range(min(HEADER_LINES, len(rows))) if any(rows[top])]
    if not places:
        raise InputError(f"{path} is empty. Export it again, or remove it.")
    rows, top = max(places, key=lambda place: count_known(list(map(str, place[0][place[1]])), known))
    refuse_wide(rows[top], path)
    body = rows[top + 1 :]
    columns = [from_values([_value(row[number]) for row in body]) for number in range(len(rows[top]))]
    index = reading.index(path, np.arange(len(body)) + top + 2)
    return to_frame([str(name) for name in rows[top]], columns, index)


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return None if cell == "" else cell
