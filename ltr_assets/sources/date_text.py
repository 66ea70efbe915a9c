"""One date or time, as people, logs and programming languages write it. dateutil does the parsing."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from dateutil import parser

from ltr_assets.sources.number_text import ASCII_FORMS

COUNT = re.compile(r"-?[0-9]+(\.[0-9]+)?")
# A time such as `10:30` or `now` is no date.
WITH_YEAR = re.compile(r"\d{4}|\d[/. -]\w+[/. -]\d\d|[a-zA-Z]{3}\.? \d\d?, \d\d")
LAST_SECOND = 253402300799  # of the year 9999
# Databases and spreadsheets write these for "unknown" or "never". So they do any date outside REAL_YEARS.
USUAL_PLACEHOLDERS = ("1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1969-12-31", "1970-01-01", "2099-12-31")
REAL_YEARS = (2, 2199)

_DAY_AND_MONTH = re.compile(r"(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?((?:\d{4}|\d{2})\b.*)")
_MAX_CHARS = 99
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_DAY_OF_EPOCH = 25569
_FIRST_SECOND = (datetime.min - _EPOCH).total_seconds()
_MOST_SECONDS = 9e9  # a Unix time above this is in a smaller unit
# Where dateutil would fail, or read something else than was meant.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)\b(?:GMT|UTC) ?(?=[+-]\d)", ""),  # JavaScript's GMT+0900, which POSIX reads as nine hours behind
        (r"(?<=[\dZ])( ?\(.*\)|\[.*\])$| m=[+-][\d.]+$", ""),  # a zone's name after its offset; Go's monotonic clock
        (r"(?<=:\d\d)(\.\d+)? ([+-]\d{4}) [A-Z+-][A-Z\d]+$", r"\1 \2"),  # Go's +0900 JST
        (r"(?<=/\d{4}):| @ ", " "),  # Apache's 01/Mar/2024:09:00, and Kibana's @
        (r"^(\d{4})[:年] ?(\d\d?)[:月] ?(\d\d?)日?", r"\1-\2-\3 "),  # EXIF, Chinese and Japanese
        (r"(?<=\d )(\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3"),  # Oracle's 09.15.00
    )
]
# Hours ahead of UTC. IST and the like name several zones, and are refused. CST is America's, as in RFC 5322.
_ZONES = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def parse_date(text: str, order: str, layout: str | None = None) -> datetime:
    """A date such as `2024-01-31T09:00+01:00`, `31.01.2024` or `31/Jan/24`, in UTC. Else a ValueError.

    `layout` is a strptime format, which is tried first.
    """
    moment = None
    with suppress(ValueError):
        moment = datetime.strptime(text, layout) if layout else None
    if moment is None and COUNT.fullmatch(text):
        return date_from_count(text, abs(float(text)))
    with suppress(ValueError):
        moment = moment or datetime.fromisoformat(text)
    moment = moment or _parse_freely(text, order)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _parse_freely(text: str, order: str) -> datetime:
    if len(text) > _MAX_CHARS or not WITH_YEAR.search(text):
        raise ValueError(text)
    text = text.translate(ASCII_FORMS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    moment = parser.parse(_month_first(text, order), default=datetime.min, tzinfos=_seconds_ahead)
    if moment.year == datetime.min.year and "0001" not in text:
        raise ValueError(text)
    return moment


def _seconds_ahead(name: str | None, seconds: int | None) -> int | None:
    """Left to itself, dateutil would drop a zone's name, or take it for this machine's zone."""
    if seconds is not None or name is None:
        return seconds
    if name not in _ZONES:
        raise ValueError(name)
    return _ZONES[name] * 3600


def date_order_of(text: str) -> str | None:
    """`day-first` for 31/01/2024 and `month-first` for 01/31/2024; `either` for 01/02/2024; None if it is no matter."""
    if not (parts := _DAY_AND_MONTH.match(text)) or (first := int(parts[1])) == (second := int(parts[2])):
        return None
    return "day-first" if first > 12 else "month-first" if second > 12 else "either"


def _month_first(text: str, order: str) -> str:
    if not (parts := _DAY_AND_MONTH.match(text)):
        return text
    if order == "auto":
        order = date_order_of(text) or "month-first"
    month, day = (parts[2], parts[1]) if order == "day-first" else (parts[1], parts[2])
    # dateutil would quietly swap the day and the month of a date that contradicts the order.
    if order == "either" or int(month) > 12:
        raise ValueError(text)
    return f"{month}/{day}/{parts[3]}"


def date_from_count(text: str, typical: float) -> datetime:
    """A year, 20240131, a spreadsheet's day number or a Unix time; the size of a `typical` value says which."""
    if layout := calendar_layout(typical):
        return datetime.strptime(text.removesuffix(".0"), layout) if float(text) else datetime.min
    if np.isnan(seconds := unix_seconds(float(text), typical)):
        raise ValueError(text)
    return _EPOCH + timedelta(milliseconds=round(float(seconds) * 1000))


def calendar_layout(typical: float) -> str | None:
    """The strptime format of numbers such as 2024 and 20240131; None for those that count days or seconds."""
    if typical < 3000:
        return "%Y"
    return "%Y%m%d" if 1e7 < typical < 3e7 or typical == 99991231 else "%Y%m%d%H%M%S" if 1e13 < typical < 3e13 else None


def unix_seconds(count: Any, typical: float) -> np.ndarray:
    """Seconds since 1970 from one count or an array, or NaN. Each count's own size tells seconds from milliseconds."""
    size = np.clip(np.abs(count), 1, 1e30)
    thousands = np.clip(np.ceil(np.log10(size / _MOST_SECONDS) / 3), 0, 3)
    seconds = count / 1000**thousands
    # The last day of 9999 is too large for its unit, and would pass for a minute in 1978.
    seconds = np.where((thousands > 0) & (np.abs(seconds * 1000 - LAST_SECOND) <= 86400), LAST_SECOND, seconds)
    if typical < 1e5:
        seconds = np.where(size < 1e8, (count - _SPREADSHEET_DAY_OF_EPOCH) * 86400, seconds)
    return np.where((seconds >= _FIRST_SECOND) & (seconds <= LAST_SECOND), seconds, np.nan)
