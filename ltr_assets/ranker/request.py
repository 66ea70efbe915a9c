"""What a caller asks to have ranked, checked at the edge."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.files import digest
from ltr_assets.index.vectors import unit_length
from ltr_assets.schema import MAX_CANDIDATES, MAX_FIELD_CHARS, MAX_QUERY_CHARS

Candidate = str | int | Mapping[str, Any]
_LARGEST_NUMBER = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Request:
    """`candidates` maps each id, in falling order, to its content, or to None where only the id was given."""

    query: str
    candidates: dict[str, Mapping[str, Any] | None] | None
    date: Any = None
    vector: Any = None


@dataclass(frozen=True)
class FeatureRows:
    """One row a candidate, in falling order of id. `own` marks the baseline's own candidates."""

    ids: np.ndarray
    matrix: np.ndarray
    own: np.ndarray


def read_request(query: str, candidates: Iterable[Candidate] | None, date: Any = None, vector: Any = None) -> Request:
    if not isinstance(query, str):
        raise InputError(f"The query must be text, not {type(query).__name__}.")
    if len(query) > MAX_QUERY_CHARS:
        raise InputError(f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}. Shorten it.")
    return Request(as_text(query, "The query") or "", _by_id(candidates), date, vector)


def _by_id(candidates: Iterable[Candidate] | None) -> dict[str, Mapping[str, Any] | None] | None:
    if candidates is None:
        return None
    if isinstance(candidates, str | bytes | Mapping) or not isinstance(candidates, Iterable):
        raise InputError("The candidates must be a list of ids or documents. Put a single one in a list.")
    given = candidates.to_dict("records") if isinstance(candidates, pd.DataFrame) else list(candidates)
    if len(given) > MAX_CANDIDATES:
        raise InputError(f"There are {len(given):,} candidates; the limit is {MAX_CANDIDATES:,}. Send fewer.")
    pairs = [_identified(candidate) for candidate in given]
    by_id = dict(sorted(pairs, key=lambda pair: pair[0], reverse=True))
    if len(by_id) < len(pairs):
        repeated = Counter(doc_id for doc_id, _ in pairs).most_common(1)[0][0]
        raise InputError(f"The candidate {repeated!r:.200} is listed twice. List each once.")
    return by_id


def _identified(candidate: Candidate) -> tuple[str, Mapping[str, Any] | None]:
    doc_id, content = (candidate.get("doc_id"), candidate) if isinstance(candidate, Mapping) else (candidate, None)
    if content is not None and doc_id is None:
        return digest({str(name): value for name, value in content.items()}), content
    if not isinstance(doc_id, str | Integral) or isinstance(doc_id, bool):
        raise InputError(
            f"{doc_id!r:.80} is not an id. A candidate is an id, or a mapping with `doc_id` and its fields."
        )
    return as_text(str(doc_id), "An id") or "", content if content and len(content) > 1 else None


def is_missing(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else pd.api.types.is_scalar(value) and bool(pd.isna(value))


def as_text(value: Any, what: str) -> str | None:
    if is_missing(value):
        return None
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if len(text) > MAX_FIELD_CHARS:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_FIELD_CHARS:,}. Shorten it.")
    # A lone surrogate, which JSON allows, is not text that a tokenizer accepts.
    return text.encode(errors="replace").decode()


def as_number(value: Any, what: str) -> float:
    if is_missing(value):
        return math.nan
    try:
        number = float({"true": 1, "false": 0}.get(value.lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.inf
    if abs(number) > _LARGEST_NUMBER:
        raise InputError(f"{what} is {value!r:.80}, which is not a finite number. Give a number, or None if unknown.")
    return number


def as_date(value: Any, what: str) -> datetime | None:
    """In UTC, without a zone."""
    if is_missing(value):
        return None
    try:
        text = str(value).strip()
        moment = datetime.fromisoformat(f"{text}-01-01" if len(text) == 4 else text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError(f"{what} is {value!r:.80}, which is not a date. Write it as 2024-03-31.") from None


def as_vector(value: Any, dimension: int, what: str) -> np.ndarray:
    try:
        vector = np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        vector = np.empty(0)
    if vector.shape != (dimension,) or not (np.abs(vector) < 1e18).all():
        raise InputError(f"{what} needs a `vector` of {dimension} finite numbers, made as the training vectors were.")
    return unit_length(vector)
