"""One value of a request, read as the data set's reader would read it in a cell."""

import math
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.index.encoder_runtime import well_formed
from ltr_assets.index.vectors import unit_length
from ltr_assets.schema import MAX_FIELD_CHARS
from ltr_assets.sources.values import MISSING, TRUTH

_LARGEST_NUMBER = float(np.finfo(np.float32).max)
_LARGEST_COMPONENT = 1e17  # a vector's squares must add up within float32


def is_missing(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.api.types.is_scalar(value) and bool(pd.isna(value))


def as_text(value: Any, what: str) -> str | None:
    if is_missing(value):
        return None
    parts = value if isinstance(value, list | tuple | np.ndarray) else [value]
    # pandas holds whole numbers as floats where a column has a gap.
    words = (int(part) if isinstance(part, float) and part.is_integer() else part for part in parts)
    text = ", ".join(str(word) for word in words if word is not None).strip()
    if len(text) > MAX_FIELD_CHARS:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_FIELD_CHARS:,}. Shorten it.")
    return well_formed(text) or None


def as_number(value: Any, what: str) -> float:
    try:
        number = float(TRUTH.get(value.strip().lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan if _is_unknown(value) else math.inf
    if abs(number) > _LARGEST_NUMBER:
        raise InputError(
            f"{what} is {value!r:.80}, which is not a finite number. Write it as 1234.5, or leave it empty."
        )
    return number


def as_date(value: Any, what: str) -> datetime | None:
    """ISO 8601, a year, or seconds or milliseconds since 1970; returned in UTC, without a zone."""
    if _is_unknown(value):
        return None
    text = as_text(value, what) or ""
    try:
        if text.isdigit() and len(text) > len("20240331"):
            moment = datetime.fromtimestamp(int(text) / (1000 if len(text) > 11 else 1), UTC)
        else:
            moment = datetime.fromisoformat(f"{text}-01-01" if len(text) == 4 else text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{what} is {value!r:.80}, which is not a date. Write it as 2024-03-31.") from None


def as_vector(value: Any, dimension: int, what: str) -> np.ndarray:
    try:
        vector = np.array(value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value, float)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0)
    if vector.shape != (dimension,) or not (np.abs(vector) < _LARGEST_COMPONENT).all():
        raise InputError(f"{what} needs a `vector` of {dimension} finite numbers, made as the training vectors were.")
    return unit_length(vector)


def _is_unknown(value: Any) -> bool:
    return value.strip().lower() in MISSING if isinstance(value, str) else is_missing(value)
