"""CSV and TSV, as spreadsheets and databases write them, and MS MARCO's files with no header."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ltr_assets.errors import InputError
from ltr_assets.schema import MAX_FIELD_CHARS
from ltr_assets.sources.columns import known_names, plain, refuse_wide
from ltr_assets.sources.reading import Reading

HEADER_LINES = 30
_DELIMITERS = ",;\t|"
_ROWS_AT_ONCE = 250  # With more, the garbage collector takes most of the time.
_HEADERLESS: dict[str, list[tuple[str, ...]]] = {
    "documents": [("doc_id", "text"), ("doc_id", "url", "title", "text")],
    "queries": [("query_id", "query")],
    "candidates": [("query_id", "doc_id", "rank"), ("query_id", "doc_id", "query", "text")],
}


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    """Every cell as text, exactly as typed."""
    lines = first_lines(text)
    known, number, delimiter, header = _find_header(lines, known_names(role, reading))
    layout = next((names for names in _HEADERLESS.get(role, []) if len(names) == lines[0].count("\t") + 1), None)
    if layout and not known:
        return _table(text, list(layout), "\t", 1, path, reading, quoted=False)
    refuse_wide(header, path)
    if delimiter == ";":
        reading.semicolons.add(path)
    body = text[sum(len(line) + 1 for line in lines[: number + 1]) :]
    return _table(body, header, delimiter, number + 2, path, reading, quoted='"' in body)


def first_lines(text: str) -> list[str]:
    return text[:MAX_FIELD_CHARS].split("\n", HEADER_LINES)[:HEADER_LINES]


def count_known(cells: Sequence[str], known: set[str]) -> int:
    return len({plain(cell) for cell in cells if len(cell) < 100} & known)


def _find_header(lines: list[str], known: set[str]) -> tuple[int, int, str, list[str]]:
    """The line and delimiter under which most cells are names that we know; a title may stand above it."""
    csv.field_size_limit(MAX_FIELD_CHARS + 1)
    options = []
    for number, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            count = count_known(cells, known) if len(cells) > 1 else 0
            # One known word further down is more likely a value than a header.
            options.append((count if count > 1 or not number else 0, number, delimiter, cells))
    return max(options, key=lambda option: (option[0], any(option[3]), -option[1], len(option[3])))


def _table(
    body: str, header: list[str], delimiter: str, first: int, path: Path, reading: Reading, *, quoted: bool
) -> pd.DataFrame:
    names = [str(number) for number in range(len(header))]
    table = None if quoted else _unquoted(body, names, delimiter)
    if table is not None:
        lines = np.arange(len(table)) + first
    else:
        rows = _rows(body, len(names), delimiter, first, path, quoted=quoted)
        starts, parts = [], [pa.table({name: pa.array([], pa.large_string()) for name in names})]
        try:
            while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                starts += [line for line, _ in chunk]
                columns = zip(*(cells for _, cells in chunk), strict=True)
                parts.append(pa.table([pa.array(column, pa.large_string()) for column in columns], names))
        except _LiteralQuotes:
            return _table(body, header, delimiter, first, path, reading, quoted=False)
        table, lines = pa.concat_tables(parts).combine_chunks(), np.array(starts)
    return table.to_pandas().set_axis(header, axis=1).set_axis(reading.index(path, lines))


def _unquoted(body: str, names: list[str], delimiter: str) -> pa.Table | None:
    """Arrow is many times quicker, but too lenient with quotes and names no line: None leaves it to `_rows`."""
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**23),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None


class _LiteralQuotes(Exception):
    """Plain TSV has no quoting, so a field may begin with a quotation and go on after it."""


def _rows(
    body: str, width: int, delimiter: str, first: int, path: Path, *, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(body.encode()), encoding="utf-8")
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            if len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip()):
                yield line, cells[:width]
            elif "".join(cells).strip():
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {width}: "
                    f"{delimiter.join(cells)[:80]!r}. Quote a cell that holds {delimiter!r}; "
                    "complete or remove a row that is cut short."
                )
            line = first + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a field is longer than {MAX_FIELD_CHARS:,} characters. Shorten it, or close its quote."
        elif "end of data" in str(error):
            problem = "the file ends inside a quoted field. It is cut off, or a quote is not closed: export it again."
        elif delimiter == "\t":
            raise _LiteralQuotes from None
        else:
            problem = 'text follows the end of a quoted field. Close the quote, and write a quote inside one as "".'
        raise InputError(f"{path}, line {line}: {problem}") from None
