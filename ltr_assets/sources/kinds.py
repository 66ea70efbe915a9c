"""Which kind a further column is. A cell counts as a number or a date only if the parser reads it as one."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from ltr_assets.schema import ColumnKind
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.cells import tidied
from ltr_assets.sources.date_text import date_order_of, parse_date
from ltr_assets.sources.number_text import decimal_mark_of, parse_number
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_dates, as_numbers, as_text, filled, note_convention, parsed

_MONTH = r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The parser also reads `1.2.10`, `8-10-12` and `2019-20`, which are more likely a version, sizes and a season.
_DATE_SHAPE = re.compile(
    rf"\d{{4}}[/.:年-]\d\d?[/.:月-]\d|\d\d?/\d\d?/\d\d|\d\d?\. ?\d\d?\.( ?\d{{4}}|\d\d \d\d?:)"
    rf"|\d\d?-\d\d?-\d{{4}}|\d\d-\d\d-\d\d|\d{{8}}T\d|{_MONTH}",
    re.IGNORECASE,
)
_WITH_UNIT = r"[\d.,]*\d ?[^\W\d]{1,4}|[^\W\d]{3} [\d.,]*\d"
_MOST_ODD_SHARE = 0.1
_MAX_CATEGORIES = 1000
_SAMPLE = 1000


def typed(column: pd.Series, reading: Reading) -> pd.Series | None:
    """A further column, converted to its kind: the one in `data.kinds`, else the inferred one. None if it is unused."""
    kinds = {plain(name): kind for name, kind in reading.settings.data.kinds.items()}
    told = kinds.get(plain(name := str(column.name)))
    kind = told or infer_kind(column, reading.settings.data.date_format)
    if kind == "number":
        return as_numbers(column, reading, lenient=not told)
    if kind == "date":
        return as_dates(column, reading, lenient=not told)
    if kind is None and len(column):
        problem = "holds lists of numbers; only text can be used" if _has_lists(column) else "has no usable value"
        reading.note("documents_usable", f"{reading.file(column.index[0])}: {name} {problem}.")
    if kind not in ("text", "category"):
        reading.leave_out(column, [name], "data.kinds" if kind else "no usable value")
        return None
    text = _tidied(column)
    note_convention(column, "tidies", True, reading)
    if not told and not _are_versions(_sample(text)):
        _warn_of_lost_numbers(text, kind, reading)
    if kind == "category":
        levels = text.dropna().drop_duplicates()
        again = levels.map(lambda level: unicodedata.normalize("NFKC", level).casefold().rstrip(".")).duplicated()
        outcome = "The spellings count as different categories; write them alike."
        reading.warn("values_valid", levels[again], f"{name} has a second spelling of a value", outcome)
    return text.astype("category" if kind == "category" else "str")


def infer_kind(column: pd.Series, date_format: str | None = None) -> ColumnKind | None:
    """The kind that the column's cells suggest, or None if it is empty or holds vectors."""
    if _has_lists(column):
        return None
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    holds_ids = is_id(str(column.name))
    if pd.api.types.is_numeric_dtype(column) and not holds_ids:
        return "number" if column.notna().any() else None
    if (sample := _sample(column)).empty:
        return None
    if _are_versions(sample):
        return "category"
    is_code = holds_ids or sample.str.fullmatch(r"0\d+").any()
    if not is_code and _nearly_all(sample, _is_number):
        return "number"
    if _nearly_all(sample, lambda cell: _is_date(cell, date_format)):
        return "date"
    if is_code:
        return "category"
    if sample.str.count(r"\s+").mean() >= 3:
        return "text"
    text = _tidied(column)
    return "category" if text.nunique() <= min(_MAX_CATEGORIES, text.count() / 2) else "text"


def is_id(name: str) -> bool:
    return f"_{name}".lower().endswith(("_id", " id"))


def _are_versions(sample: pd.Series) -> bool:
    """`2.9.2` shows that `2.9` and `2.10` beside it are no numbers. Dates and thousands can have the same form."""
    if not sample.str.fullmatch(r"v?\d+(\.\d+)*(-\S+)?").all():
        return False
    dotted = sample[sample.str.match(r"v?\d+\.\d+\.\d") & ~sample.str.fullmatch(r"\d\d?\.\d\d?\.\d{4}")]
    return sum(not (_is_number(cell) or _is_date(cell)) for cell in dotted) > _MOST_ODD_SHARE * len(sample)


def _nearly_all(sample: pd.Series, fits: Callable[[str], bool]) -> bool:
    """Nine in ten cells fit; or in a short column, all but one of at least three."""
    allowed = max(_MOST_ODD_SHARE * len(sample), len(sample) > 2)
    for cell, times in sample.value_counts().items():
        if not fits(cell) and (allowed := allowed - times) < 0:
            return False
    return True


def _is_number(cell: str) -> bool:
    with suppress(ValueError):
        parse_number(cell, "," if decimal_mark_of(cell) == "," else ".")
        return True
    return False


def _is_date(cell: str, date_format: str | None = None) -> bool:
    with suppress(ValueError):
        if date_format and datetime.strptime(cell, date_format):
            return True
    with suppress(ValueError, OverflowError):
        order = "day-first" if date_order_of(cell) == "day-first" else "month-first"
        return bool(_DATE_SHAPE.search(cell[:100]) and parse_date(cell, order))
    return False


def _warn_of_lost_numbers(text: pd.Series, kind: str, reading: Reading) -> None:
    sample = _sample(text)
    if sample.str.fullmatch(r".{0,15}\d.{0,40}").mean() <= 0.5:
        return
    odd = sample[~parsed(sample, lambda cell: _is_number(cell) or _is_date(cell)).astype(bool)]
    outcome = f"It is read as {kind}; if that is wrong, correct those cells or set data.kinds.{text.name}."
    if len(odd) < len(sample) / 2:
        reading.warn("documents_usable", odd, f"{text.name} is not all numbers or dates", outcome)
    elif sample.str.fullmatch(_WITH_UNIT).all() and sample.str.replace(r"[\d., ]", "", regex=True).nunique() == 1:
        reading.warn("documents_usable", sample.head(1), f"{text.name} has a unit beside each number", outcome)


def _tidied(column: pd.Series) -> pd.Series:
    text = as_text(column)
    if (may_change := text.notna() & (text.str.startswith("[") | ~text.str.isascii())).any():
        text[may_change] = parsed(text[may_change], lambda cell: tidied(cell) or None).to_numpy()
    return text


def _has_lists(column: pd.Series) -> bool:
    return column.dtype == object and bool(column.map(lambda cell: isinstance(cell, np.ndarray)).any())


def _sample(column: pd.Series) -> pd.Series:
    """Filled cells, drawn at random: every tenth row could be the same document each time."""
    text = as_text(column).dropna()
    rows = np.random.default_rng(0).choice(len(text), min(len(text), _SAMPLE), replace=False)
    sample = filled(text.iloc[np.sort(rows)]).dropna()
    return sample if len(sample) else filled(text).dropna().head(_SAMPLE)
