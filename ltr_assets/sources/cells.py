"""The one parser of a cell. Requests use `CellReader`, and `values.py` applies the same functions to whole columns."""

import ast
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Self

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.normalise import unit_length, well_formed
from ltr_assets.schema import MAX_FIELD_CHARS
from ltr_assets.sources.date_text import REAL_YEARS, parse_date
from ltr_assets.sources.number_text import LARGEST, parse_number

MISSING = frozenset(
    [
        *("", "na", "n/a", "nan", "nat", "null", "none", "-", "\\n", "[]", "0000-00-00", "0000-00-00 00:00:00"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),  # a spreadsheet's failed formulas
    ]
)
_WRITTEN_LIST = re.compile(r"""\[(["'][^\\]*["'])?\]""")
_LARGEST_COMPONENT = 1e17  # a vector's squares must add up within float32


@dataclass(frozen=True)
class CellReader:
    """Reads single values under a data set's conventions. `what` names the value in an InputError."""

    decimal: str = "auto"
    date_order: str = "auto"
    date_format: str | None = None
    # Training notes these for a column, so that a request's value is read as that column's cells were.
    placeholders: Sequence[str] = ()  # days that stand for "unknown"
    lenient: str = ""  # "number" or "date", if a value that cannot be read as one is missing
    tidies: bool = False  # text goes through `tidied`

    @classmethod
    def from_settings(cls, data: Mapping[str, Any]) -> Self:
        """The reader for the dumped `[data]` settings, in which any key may be absent."""
        return cls(**{field.name: data[field.name] for field in fields(cls) if field.name in data})

    def text(self, value: Any, what: str) -> str | None:
        """The text without the spaces around it, or None if it is blank. A list is joined with commas."""
        text = tidied(value) if self.tidies else spelled(value)
        if len(text) > MAX_FIELD_CHARS:
            raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_FIELD_CHARS:,}. Shorten it.")
        return well_formed(text) or None

    def number(self, value: Any, what: str) -> float:
        """A finite number, or NaN if the value is missing."""
        if isinstance(value, list) and len(value) < 2:
            value = spelled(value)
        try:
            number = parse_number(value, self.decimal) if isinstance(value, str) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan if _is_unknown(value) else math.inf
        if abs(number) > LARGEST:
            if self.lenient == "number":
                return math.nan
            raise InputError(
                f"{what} is {value!r:.80}, which is not a finite number. Write it as 1234.5, or leave it empty."
            )
        return number

    def date(self, value: Any, what: str) -> datetime | None:
        """A time in UTC without a zone, or None if the value is missing."""
        if _is_unknown(text := spelled(value)):
            return None
        try:
            moment = parse_date(text, self.date_order, self.date_format)
        except (ValueError, OverflowError):
            if self.lenient == "date":
                return None
            raise InputError(f"{what} is {value!r:.80}, which is not a date. Write it as 2024-03-31.") from None
        is_real = REAL_YEARS[0] <= moment.year <= REAL_YEARS[1] and moment.date().isoformat() not in self.placeholders
        return moment if is_real else None

    def vector(self, value: Any, dimension: int, what: str) -> np.ndarray:
        """A float32 vector of length 1."""
        vector = parse_vector(value)
        if vector.shape != (dimension,) or not (np.abs(vector) < _LARGEST_COMPONENT).all():
            raise InputError(
                f"{what} needs a `vector` of {dimension} finite numbers, made as the training vectors were."
            )
        return unit_length(vector)


def is_missing(value: Any) -> bool:
    """Whether the value is blank text, None, NaN or another of pandas' missing values."""
    return not value.strip() if isinstance(value, str) else pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _is_unknown(value: Any) -> bool:
    return value.strip().lower() in MISSING if isinstance(value, str) else is_missing(value)


def spelled(value: Any, *, sort: bool = False) -> str:
    """Any value as text: `12` for 12.0, `a, b` for a list, and nothing for a missing value."""
    if isinstance(value, str):
        return value.strip()
    if is_missing(value):
        return ""
    parts = value if isinstance(value, list | tuple | np.ndarray) else [value]
    # pandas holds whole numbers as floats where a column has a gap.
    words = (int(part) if isinstance(part, float) and part.is_integer() else part for part in parts)
    texts = [str(word) for word in words if word is not None]
    return ", ".join(sorted(texts) if sort else texts).strip()


def tidied(value: Any) -> str:
    """A further column's text in one form: accents composed, and a list sorted, even if it is written as text."""
    if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value := value.strip()):
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            value = ast.literal_eval(value)
    return unicodedata.normalize("NFC", spelled(value, sort=True))


def parse_vector(value: Any) -> np.ndarray:
    """The numbers of a list, or of text such as `[0.1, 0.2]`. Anything else gives an empty array."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.array(value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value, float)
    return np.empty(0)
