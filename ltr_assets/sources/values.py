"""Cells to ids, numbers and dates, and the kind of a column that we were not told about."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr_assets.schema import ColumnKind
from ltr_assets.sources.columns import plain
from ltr_assets.sources.reading import Reading

MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]
TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
_NUMBER_LIKE = r"[+−(-]?[$€£]?\s?[+−-]?[.,]?\d[\d.,' \xa0\x{202f}]*(e[+-]?\d+)?\s?[%$€£]?\)?"
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_DAY_AND_MONTH = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(?:\d{4}|\d{2})\b"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_LIKE = (
    rf"(\d{{4}}[/.-]\d\d?[/.-]\d\d?|\d\d?[/-]\d\d?[/-]\d{{2,4}}|\d\d?\.\d\d?\.\d{{4}}"
    rf"|(\w+,? )?\d\d?\w*[ -]{_MONTH}[ ,-]+\d{{2,4}}"
    rf"|(\w+,? )?{_MONTH} \d\d?\w*,? \d{{4}})([t ,]+\d\d?:\d\d.{{0,20}})?"
)
_WITH_YEAR = r"\d{4}|\d[/. -]\w+[/. -]\d\d"
_MOSTLY = 0.9
_MAX_CATEGORIES = 1000
_SAMPLE = 2000


def as_text(column: pd.Series) -> pd.Series:
    """Text as typed, less the spaces around it; blank is missing."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all() and column.abs().max() < 2**63:
        column = column.astype("Int64")
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def is_filled(column: pd.Series) -> np.ndarray:
    """False where a cell is blank, or holds a mark such as N/A."""
    return column.index.isin(_filled(column).index)


def as_numbers(column: pd.Series, reading: Reading, remedy: str = "Write a number, or leave it empty.") -> pd.Series:
    """Floats. A cell that is no finite number is an error."""
    try:
        numbers = pd.Series(pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False), column.index)
        quick = not len(column) or reading.file(column.index[0]) not in reading.semicolons
    except pa.ArrowException:
        quick = False
    if not pd.api.types.is_numeric_dtype(column) and (not quick or reading.settings.data.decimal == ","):
        text = _with_decimal_point(_filled(column), reading)
        readable = text.str.fullmatch(_NUMBER)
        reading.error("values_valid", column[text.index[~readable]], f"{column.name} is not a number", remedy)
        # A stand-in keeps the cell from being reported as empty too; the error stops the run.
        numbers = text.where(readable, "0").astype(float).reindex(column.index)
    elif not quick:
        numbers = column.astype(float)
    reading.error("values_valid", column[np.isinf(numbers)], f"{column.name} is not finite", remedy)
    return numbers.rename(column.name)


def as_dates(column: pd.Series, reading: Reading) -> pd.Series:
    """Times in UTC, without a zone."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return _naive(pd.to_datetime(column, utc=True))
    text = _filled(as_text(column), lower=False)
    if len(text) and text.str.fullmatch(r"\d+(\.\d+)?").all():
        dates = _from_numbers(text)
    else:
        # The parsers would complete `10:30` or `now` from the clock.
        whole = text.where(text.str.contains(_WITH_YEAR) & (text.str.len() < 60))
        dates = _naive(pd.to_datetime(whole, format="ISO8601", utc=True, errors="coerce"))
        if len(spelled := whole[dates.isna()].dropna()):
            dates = dates.fillna(_from_words(spelled, reading))
    reading.error(
        "values_valid", text[dates.isna()], f"{column.name} is not a date", "Write it as 2024-01-31, or leave it empty."
    )
    return dates.reindex(column.index).rename(column.name)


def typed(column: pd.Series, reading: Reading) -> pd.Series | None:
    """A further column as its kind, or None if it is to be ignored or is empty."""
    kinds = {plain(name): kind for name, kind in reading.settings.data.kinds.items()}
    told = kinds.get(plain(str(column.name)))
    kind = told or infer_kind(column)
    setting = f"data.kinds.{column.name}"
    if kind == "number":
        return as_numbers(column, reading, f'Write a number, leave it empty, or set {setting} = "category" or "text".')
    if kind == "date":
        return as_dates(column, reading)
    if kind is None and len(column):
        problem = "holds lists of numbers; only text can be used" if _has_lists(column) else "has no usable value"
        reading.note("documents_usable", f"{reading.file(column.index[0])}: {column.name} {problem}.")
    if kind not in ("text", "category"):
        return None
    if not told:
        sample = _sample(column)
        odd = sample[~sample.str.fullmatch(f"{_NUMBER_LIKE}|{_DATE_LIKE}")]
        if len(odd) < len(sample) / 2:
            outcome = f"It is read as {kind}; if that is wrong, correct those cells or set {setting}."
            reading.warn("documents_usable", column[odd.index], f"{column.name} is not all numbers or dates", outcome)
    return as_text(column).astype("category" if kind == "category" else "str")


def infer_kind(column: pd.Series) -> ColumnKind | None:
    """None for a column that is empty, or holds vectors."""
    if _has_lists(column):
        return None
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    is_id = f"_{column.name}".lower().endswith(("_id", " id"))
    if pd.api.types.is_numeric_dtype(column) and not is_id:
        return "number" if column.notna().any() else None
    filled = _sample(column)
    if filled.empty:
        return None
    if filled.str.fullmatch(_DATE_LIKE).mean() >= _MOSTLY:
        return "date"
    is_code = is_id or filled.str.fullmatch(r"0\d+").any()
    if not is_code and (filled.str.fullmatch(_NUMBER_LIKE) | filled.isin(TRUTH)).mean() >= _MOSTLY:
        return "number"
    repeats = column.nunique() <= min(_MAX_CATEGORIES, len(as_text(column).dropna()) / 2)
    return "category" if is_code or (repeats and filled.str.count(r"\s+").mean() < 3) else "text"


def _has_lists(column: pd.Series) -> bool:
    return column.dtype == object and bool(column.map(lambda cell: isinstance(cell, np.ndarray)).any())


def _sample(column: pd.Series) -> pd.Series:
    text = as_text(column).dropna()
    return _filled(text.iloc[:: max(1, len(text) // _SAMPLE)])


def _filled(column: pd.Series, *, lower: bool = True) -> pd.Series:
    text = column.dropna().astype("str").str.strip()
    folded = text.str.lower()
    return (folded if lower else text)[~folded.isin(MISSING)]


def _with_decimal_point(text: pd.Series, reading: Reading) -> pd.Series:
    """Numbers as people write them, in the form that programs do."""
    text = text.replace(TRUTH).str.replace("−", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    text = text.str.replace(r"\s?[$€£]\s?", "", regex=True)
    text = text.str.replace(r"[' \xa0\x{202f}](\d{3})", r"\1", regex=True)
    mark: str = reading.settings.data.decimal
    if mark == "auto":
        mark = _decimal_mark(text, reading)
    thousands = "." if mark == "," else ","
    grouped = text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{mark}]\d*)?")
    text = text.mask(grouped, text.str.replace(thousands, ""))
    return text.str.replace(mark, ".").str.replace(r"\s?%$", "e-2", regex=True)


def _decimal_mark(text: pd.Series, reading: Reading) -> str:
    marked = text[text.str.contains(r"[.,]\d")]
    telling = marked[~marked.str.fullmatch(_EITHER_WAY)]
    if len(telling):
        comma = telling.str.fullmatch(r"[^,]*,[^.,]*|[^,]*\.\d{3}\.\d{3}")
        return "," if comma.mean() >= 0.5 else "."
    if len(marked) and (marked.str.contains(",").any() or reading.file(marked.index[0]) in reading.semicolons):
        remedy = 'Set data.decimal to "." or ",".'
        reading.error("values_valid", marked, f"{text.name} may hold decimals or thousands", remedy)
    return "."


def _from_numbers(text: pd.Series) -> pd.Series:
    """Years, a spreadsheet's day numbers, 20240131, or seconds or milliseconds since 1970."""
    numbers = text.astype(float)
    typical = numbers.median()
    if typical < 3000 or 1e7 < typical < 3e7:
        return _naive(pd.to_datetime(text, format="%Y" if typical < 3000 else "%Y%m%d", utc=True, errors="coerce"))
    seconds = (numbers - 25569) * 86400 if typical < 1e5 else numbers / 1000 ** max(0, (np.log10(typical) - 8) // 3)
    return _naive(pd.to_datetime(seconds.where(seconds.abs() < 9e9).round(3), unit="s", utc=True))


def _from_words(text: pd.Series, reading: Reading) -> pd.Series:
    parts = text.str.extract(_DAY_AND_MONTH).dropna().astype(int)
    order = reading.settings.data.date_order
    if order == "auto":
        order = "day-first" if (parts[0] > 12).sum() > (parts[1] > 12).sum() else "month-first"
        if not (parts > 12).any(axis=None):
            remedy = 'Set data.date_order to "day-first" or "month-first".'
            unclear = text[parts.index[parts[0] != parts[1]]]
            reading.error("values_valid", unclear, f"{text.name} may begin with the day or the month", remedy)
    # The parser would quietly swap day and month in a cell that contradicts the order.
    text = text.drop(parts.index[parts[1 if order == "day-first" else 0] > 12])
    day_first = text.index.isin(parts.index) & (order == "day-first")
    with warnings.catch_warnings(action="ignore"):
        dates = [
            pd.to_datetime(text[day_first == first], format="mixed", dayfirst=first, utc=True, errors="coerce")
            for first in (True, False)
        ]
    return pd.concat(map(_naive, dates))


def _naive(dates: pd.Series) -> pd.Series:
    return dates.dt.tz_localize(None).astype("datetime64[us]")
