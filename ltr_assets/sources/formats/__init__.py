"""Files to frames with our column names, one module a format. Values are typed and checked later."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.aliases import ALIASES
from ltr_assets.sources.cells import spelled
from ltr_assets.sources.columns import our_names
from ltr_assets.sources.formats import delimited, json_lines, letor, parquet, quepid, trec, xlsx
from ltr_assets.sources.inputs import suffix_of
from ltr_assets.sources.reading import Reading

_BY_SUFFIX = {".parquet": parquet, ".xlsx": xlsx}
# Text files are told apart by their first lines, since `.txt` and `.test` may hold anything.
_BY_CONTENT = (json_lines, letor, quepid, trec)
# Row numbers that an export added. They could give away a file that is sorted by grade.
_UNNAMED = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|totale?|totaal|итого|合計", re.IGNORECASE)
_NAMING = ("query_id", "query", "doc_id", "title", "text")
# Whether these are used depends on the other tables, so the step that uses one lists it.
_LISTED_LATER = ("title", "text", "rank", "score", "engine_score", "split")


def read_table(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    """One file as the table `role`, without its blank rows and unnamed columns."""
    reading.listing.add_file(path, role)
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
    for number in np.flatnonzero(np.logical_not(named)):
        if len(_without_blank_rows(frame.iloc[:, [number]])):
            reading.listing.skip_column(path, f"column {number + 1}", "no name")
    frame = _without_blank_rows(frame if all(named) else frame.loc[:, named])
    if frame.empty and role != "reviews":
        raise InputError(f"{path} has no rows below its header. Export it again, or remove it.")
    headers = dict(zip(our_names(list(frame.columns), role, path, reading), frame.columns.str.strip(), strict=True))
    frame = _without_totals(frame.set_axis(list(headers), axis=1), reading)
    reading.listing.add_columns(path, len(frame), headers)
    for name in ALIASES[role].keys() & headers.keys() - set(_LISTED_LATER):
        reading.listing.mark(path, [name], name)
    return frame


def _without_totals(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """A spreadsheet's last row may say `Total`, with sums beside it and no id or text."""
    if len(frame) < 2:
        return frame
    last = {name: spelled(cell) for name, cell in frame.iloc[-1].items()}
    words = [cell for cell in last.values() if any(sign.isalpha() for sign in cell)]
    if len(words) == 1 and _TOTAL.fullmatch(words[0]) and any(last.get(name) == "" for name in _NAMING):
        reading.warn("rows_unique", pd.Series(words, frame.index[-1:]), "the last row holds totals", "It is left out.")
        return frame.iloc[:-1]
    return frame


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.ones(len(frame), bool)
    for _, column in frame.items():
        cells = column[blank]
        blank[blank] = cells.isna() | (cells.str.strip() == "") if cells.dtype == "str" else cells.isna()
        if not blank.any():
            return frame
    return frame[~blank]
