"""Files to frames with our column names, one module a format. Values are typed and checked later."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import our_names
from ltr_assets.sources.formats import delimited, json_lines, letor, parquet, trec, xlsx
from ltr_assets.sources.inputs import suffix_of
from ltr_assets.sources.reading import Reading

_BY_SUFFIX = {".parquet": parquet, ".xlsx": xlsx}
# Text files are told apart by their first lines, since `.txt` and `.test` may hold anything.
_BY_CONTENT = (json_lines, letor, trec)
# Row numbers that an export added. They could give away a file that is sorted by grade.
_UNNAMED = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")


def read_table(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    """One file as the table `role`, without its blank rows and unnamed columns."""
    if reader := _BY_SUFFIX.get(suffix_of(path)):
        reading.counted_by_row.add(path)
        frame = reader.read(path, role, reading)
    else:
        text = reading.text(path)
        if not text or text.isspace():
            raise InputError(f"{path} is empty. Export it again, or remove it.")
        lines = delimited.first_lines(text)
        usual = json_lines if suffix_of(path) in (".json", ".jsonl", ".ndjson") else delimited
        reader = next((module for module in _BY_CONTENT if module.recognises(lines, role)), usual)
        frame = reader.read(text, path, role, reading)
    named = [not _UNNAMED.fullmatch(name) for name in frame.columns]
    frame = _without_blank_rows(frame if all(named) else frame.loc[:, named])
    if frame.empty and role != "reviews":
        raise InputError(f"{path} has no rows below its header. Export it again, or remove it.")
    return frame.set_axis(our_names(list(frame.columns), role, path, reading), axis=1)


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.ones(len(frame), bool)
    for _, column in frame.items():
        cells = column[blank]
        blank[blank] = cells.isna() | (cells.str.strip() == "") if cells.dtype == "str" else cells.isna()
        if not blank.any():
            return frame
    return frame[~blank]
