"""CSV and TSV, as spreadsheets and databases write them, and MS MARCO's files with no header."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr_assets.errors import InputError
from ltr_assets.schema import MAX_FIELD_CHARS
from ltr_assets.sources.aliases import ALIASES, plain
from ltr_assets.sources.columns import known_names, refuse_wide
from ltr_assets.sources.reading import Reading

HEADER_LINES = 30
_DELIMITERS = ",;\t|"
_CHARS_AT_ONCE = 2**25
_ROWS_AT_ONCE = 250  # With more, the garbage collector takes most of the time.
_HEADERLESS: dict[str, list[tuple[str, ...]]] = {
    "documents": [("doc_id", "text"), ("doc_id", "url", "title", "text")],
    "queries": [("query_id", "query")],
    "judgments": [("query_id", "doc_id", "relevance")],
    "candidates": [("query_id", "doc_id", "rank"), ("query_id", "doc_id", "query", "text")],
}


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    """Every cell as text, exactly as typed."""
    lines = first_lines(text)
    known, number, delimiter, header = _find_header(lines, known_names(role, reading))
    layout = next((names for names in _HEADERLESS.get(role, []) if len(names) == lines[0].count("\t") + 1), None)
    if layout and not known and (role != "judgments" or lines[0].rstrip()[-1:].isdigit()):
        return _table(text, 0, list(layout), "\t", path, reading, quoted=False)
    if not known and re.match(r"\s*[<.]", text):
        raise InputError(
            f"{path} begins with {text.lstrip().splitlines()[0][:40]!r}, which is no format that the {role} can be "
            "read from. Convert it to CSV with a header, JSON Lines or Parquet."
        )
    refuse_wide(header, path)
    if delimiter == ";":
        reading.semicolons.add(path)
    start = sum(len(line) + 1 for line in lines[: number + 1])
    bare = _cells_of_bare_query(header) if role == "judgments" and text.endswith("\n") else None
    return _table(text, start, header, delimiter, path, reading, quoted=True, bare=bare)


def _cells_of_bare_query(header: list[str]) -> int | None:
    """How many cells a row has that ends after its query. Quepid writes one for a query with no results."""
    places = {plain(name): place for place, name in enumerate(header)}
    query, document = (
        next((places[alias] for alias in map(plain, ALIASES["judgments"][name]) if alias in places), None)
        for name in ("query", "doc_id")
    )
    return document if query is not None and document == query + 1 else None


def first_lines(text: str) -> list[str]:
    return text[:MAX_FIELD_CHARS].split("\n", HEADER_LINES)[:HEADER_LINES]


def count_known(cells: Sequence[str], known: set[str]) -> int:
    return len({plain(cell) for cell in cells if len(cell) < 100} & known)


def _find_header(lines: list[str], known: set[str]) -> tuple[int, int, str, list[str]]:
    """The line and delimiter that give the most known column names: that count, line number, delimiter and cells."""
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
    text: str,
    start: int,
    header: list[str],
    delimiter: str,
    path: Path,
    reading: Reading,
    *,
    quoted: bool,
    bare: int | None = None,
) -> pd.DataFrame:
    """The rows of `text` from the character `start` on."""
    names, first = [str(number) for number in range(len(header))], text.count("\n", 0, start) + 1
    parts = [pa.table({name: pa.array([], pa.large_string()) for name in names})]
    try:
        parts += [_with_arrow(piece, names, delimiter, quoted=quoted) for piece in _pieces(text, start)]
        lines = np.arange(sum(map(len, parts))) + first
    except pa.ArrowInvalid:
        source = chain.from_iterable(map(io.StringIO, _pieces(text, start)))
        rows, starts = _rows(source, len(names), delimiter, first, path, quoted=quoted, bare=bare), array("q")
        try:
            while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                starts.extend(line for line, _ in chunk)
                columns = zip(*(cells for _, cells in chunk), strict=True)
                parts.append(pa.table([pa.array(column, pa.large_string()) for column in columns], names))
        except _LiteralQuotes:
            return _table(text, start, header, delimiter, path, reading, quoted=False, bare=bare)
        parts, lines = [pa.concat_tables(parts).combine_chunks()], np.array(starts)
    return pa.concat_tables(parts).to_pandas().set_axis(header, axis=1).set_axis(reading.index(path, lines))


def _pieces(text: str, start: int) -> Iterator[str]:
    """Whole lines, a few megabytes at a time, so that a large file is never copied at once."""
    while start < len(text):
        end = text.find("\n", start + _CHARS_AT_ONCE) + 1 or len(text)
        yield text[start:end]
        start = end


def _with_arrow(piece: str, names: list[str], delimiter: str, *, quoted: bool) -> pa.Table:
    """Arrow is much quicker than `csv`, but cannot name the line of a fault, and accepts broken quoting.

    So it gets only text that has one well-quoted row a line. Anything else is ArrowInvalid.
    """
    if quoted := quoted and '"' in piece:
        field = rf'("([^"\n]|"")*"| *([^" \n{delimiter}][^\n{delimiter}]*)?)'
        if not pc.match_substring_regex(piece, rf"^({field}[{delimiter}\n])*{field}$").as_py():
            raise pa.ArrowInvalid
    return pyarrow.csv.read_csv(
        pa.BufferReader(piece.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**23),
        pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )


class _LiteralQuotes(Exception):
    """Plain TSV has no quoting, so a field may begin with a quotation and go on after it."""


def _rows(
    lines: Iterable[str], width: int, delimiter: str, first: int, path: Path, *, quoted: bool, bare: int | None
) -> Iterator[tuple[int, list[str]]]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            if len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip()):
                yield line, cells[:width]
            elif len(cells) == bare:
                yield line, cells + [""] * (width - len(cells))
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
