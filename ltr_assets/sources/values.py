"""Whole columns as text, numbers or dates.

Arrow and pandas convert plain numbers and ISO dates in bulk. Every other spelling goes to the parsers of `cells.py`.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr_assets.sources import date_text
from ltr_assets.sources.cells import MISSING
from ltr_assets.sources.number_text import LARGEST, decimal_mark_of, parse_number
from ltr_assets.sources.reading import Reading

_USUAL_MISSING = [*MISSING, *map(str.upper, MISSING)]
_LEAST_UNIX_TIME = 1e8
_VOTERS = 2000
_PLACEHOLDER_GAP = pd.Timedelta(days=10 * 365)


def as_text(column: pd.Series) -> pd.Series:
    """Each cell as text, without the spaces around it. A blank cell is missing, and the float 12.0 is `12`."""
    if pd.api.types.is_float_dtype(column):
        whole = (column.dropna() % 1 == 0).all() and column.abs().max() < 2**63
        column = column.astype("Int64") if whole else column.astype("str").str.removesuffix(".0")
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def filled(column: pd.Series) -> pd.Series:
    """As `as_text`, but marks such as N/A are missing too."""
    text = as_text(column)
    return text.mask(text.str.lower().isin(MISSING))


def as_numbers(
    column: pd.Series, reading: Reading, remedy: str = "Write a number, or leave it empty.", *, lenient: bool = False
) -> pd.Series:
    """Floats, with NaN for a missing value. A cell that is not a finite number is an error, or if `lenient` missing."""
    numbers = column.astype(float) if pd.api.types.is_numeric_dtype(column) else _plain_numbers(column, reading)
    if numbers is None:
        text = filled(column)
        mark = _decimal_mark(text, reading)
        is_plain = text.str.fullmatch(f"-?[0-9]+([{mark}][0-9]+)?")
        numbers = _floats(text.where(is_plain).str.replace(mark, "."))
        if (is_other := text.notna() & ~is_plain).any():
            others = parsed(text[is_other], lambda cell: parse_number(cell, mark))
            numbers[is_other] = others.astype(float).fillna(np.inf).to_numpy()
    unreadable = numbers.abs() > LARGEST
    _report(column[unreadable], "number", remedy, reading, lenient=lenient)
    # An error stops the run. The 0 only keeps the cell from being reported as empty too.
    return numbers.mask(unreadable, np.nan if lenient else 0.0)


def as_dates(column: pd.Series, reading: Reading, *, lenient: bool = False) -> pd.Series:
    """Times in UTC, without a zone. A cell that is not a date is an error, or if `lenient` missing."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return _without_placeholders(_in_utc(column), column, reading)
    text = filled(column)
    dates = pd.Series(pd.NaT, text.index, "datetime64[us]", text.name)
    for convert in (_in_own_format, _counted, _in_iso_format, _in_any_format):
        if (is_left := text.notna() & dates.isna()).any():
            dates[is_left] = convert(text[is_left], reading).to_numpy()
    remedy = 'Write it as 2024-01-31, leave it empty, or set data.date_format to its format, such as "%d.%m.%Y %Hh".'
    _report(text[text.notna() & dates.isna()], "date", remedy, reading, lenient=lenient)
    return _without_placeholders(dates, column, reading)


def parsed(text: pd.Series, parse: Callable[[str], Any]) -> pd.Series:
    """`parse` of each cell, called once for each distinct text. None where it fails, or the cell is missing."""
    codes, distinct = pd.factorize(text)
    results = np.full(len(distinct) + 1, None)  # a missing cell has the code -1
    for code, cell in enumerate(distinct.tolist()):
        with suppress(ValueError, OverflowError):
            results[code] = parse(cell)
    return pd.Series(results[codes], text.index, object, text.name)


def note_convention(column: pd.Series, name: str, value: Any, reading: Reading) -> None:
    """Record how a column was read, as a field of `CellReader`. The bundle keeps it for reading requests."""
    reading.notes.setdefault("conventions", {}).setdefault(column.name, {}).setdefault(name, value)


def _report(cells: pd.Series, kind: str, remedy: str, reading: Reading, *, lenient: bool) -> None:
    if not lenient:
        reading.error("values_valid", cells, f"{cells.name} is not a {kind}", remedy)
    elif len(cells):
        note_convention(cells, "lenient", kind, reading)
        outcome = f'Such a cell counts as missing. Correct it, or set data.kinds.{cells.name} = "category" or "text".'
        reading.warn("values_valid", cells, f"{cells.name} is not a {kind}", outcome)


def _floats(text: pd.Series) -> pd.Series:
    numbers = pa.array(text).cast(pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), text.index, name=text.name, copy=True)


def _plain_numbers(column: pd.Series, reading: Reading) -> pd.Series | None:
    """None unless every cell is written as a program writes it, and a point can only be the decimal mark."""
    if reading.settings.data.decimal == "," or (len(column) and reading.file(column.index[0]) in reading.semicolons):
        return None
    text = column.astype("str")
    try:
        return _floats(text.mask(text.isin(_USUAL_MISSING)))
    except pa.ArrowException:
        return None


def _decimal_mark(text: pd.Series, reading: Reading) -> str:
    if (mark := reading.settings.data.decimal) != "auto":
        return mark
    found, unclear = _vote(text, decimal_mark_of, "decimal", (",", "."), reading)
    if len(unclear) and (unclear.str.contains(",").any() or reading.file(unclear.index[0]) in reading.semicolons):
        remedy = 'Set data.decimal to "." or ",".'
        reading.error("values_valid", unclear, f"{text.name} may hold decimals or thousands", remedy)
    return found or "."


def _date_order(text: pd.Series, reading: Reading) -> str:
    if (order := reading.settings.data.date_order) != "auto":
        return order
    found, unclear = _vote(text, date_text.date_order_of, "date_order", ("month-first", "day-first"), reading)
    remedy = 'Set data.date_order to "day-first" or "month-first"; or if these are no dates, set data.kinds.'
    reading.error("values_valid", unclear, f"{text.name} may begin with the day or the month", remedy)
    return found or "month-first"


def _vote(
    text: pd.Series, shows: Callable[[str], str | None], setting: str, options: tuple[str, str], reading: Reading
) -> tuple[str | None, pd.Series]:
    """The option that most cells show; or if none shows one, the cells that could be read either way."""
    for voters in (text.iloc[:: 1 + len(text) // _VOTERS], text):
        votes = parsed(voters, shows)
        if (counts := votes.value_counts().reindex(options, fill_value=0)).any():
            note_convention(text, setting, counts.idxmax(), reading)
            return counts.idxmax(), text.iloc[:0]
    return None, text[votes == "either"]


def _in_own_format(text: pd.Series, reading: Reading) -> pd.Series:
    if not (layout := reading.settings.data.date_format):
        return pd.Series(pd.NaT, text.index, "datetime64[us]")
    return _in_utc(text, format=layout, errors="coerce")


def _counted(text: pd.Series, reading: Reading) -> pd.Series:
    text = text.where(text.str.fullmatch(date_text.COUNT.pattern))
    counts = _floats(text)
    if text.count() and date_text.calendar_layout(typical := counts.abs().median()):
        return _in_utc(parsed(text, lambda cell: date_text.date_from_count(cell, typical)))
    seconds = date_text.unix_seconds(counts.to_numpy(), typical) if text.count() else counts.to_numpy()
    dates = pd.Series(np.round(seconds * 1000).astype("datetime64[ms]").astype("datetime64[us]"), text.index)
    if counts.median() >= _LEAST_UNIX_TIME and (is_small := counts.between(1, _LEAST_UNIX_TIME)).any():
        # Among Unix times, 20240301 is still a day in 2024, as it is in a request.
        alone = _in_utc(parsed(text[is_small], lambda cell: date_text.parse_date(cell, "auto")))
        dates[is_small] = alone.where(alone.notna(), dates[is_small].array).to_numpy()
    return dates


def _in_iso_format(text: pd.Series, reading: Reading) -> pd.Series:
    return _in_utc(text.where(text.str.match(r"\d{4}[/-]\d\d?[/-]\d")), format="ISO8601", errors="coerce")


def _in_any_format(text: pd.Series, reading: Reading) -> pd.Series:
    order = _date_order(text, reading)
    words = text.mask(text.str.fullmatch(date_text.COUNT.pattern))
    return _in_utc(parsed(words, lambda cell: date_text.parse_date(cell, order)))


def _without_placeholders(dates: pd.Series, written: pd.Series, reading: Reading) -> pd.Series:
    """A day such as 1970-01-01 is a placeholder if it lies far outside all other dates, and the year 9999 always."""
    first, last = date_text.REAL_YEARS
    is_real = dates.between(datetime(first, 1, 1), datetime(last, 12, 31, 23, 59, 59))
    days = dates.dt.floor("D")
    is_usual = days.isin(pd.to_datetime(date_text.USUAL_PLACEHOLDERS))
    if is_usual.any() and len(others := dates[is_real & ~is_usual]):
        is_far = is_usual & ~dates.between(others.min() - _PLACEHOLDER_GAP, others.max() + _PLACEHOLDER_GAP)
        note_convention(written, "placeholders", sorted(days[is_far].dt.strftime("%Y-%m-%d").unique()), reading)
        is_real &= ~is_far
    problem = f"{written.name} is a placeholder for an unknown date"
    reading.warn("values_valid", as_text(written[dates.notna() & ~is_real]), problem, "It counts as missing.")
    return dates.where(is_real)


def _in_utc(column: pd.Series, **options: Any) -> pd.Series:
    return pd.to_datetime(column, utc=True, **options).dt.tz_localize(None).astype("datetime64[us]")
