import math
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.sources.cells import CellReader
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_dates, as_numbers, as_text

CELLS = CellReader()


@pytest.mark.parametrize(
    "value",
    [
        *("2024-01-01", "2024-01-01T02:00:00+02:00", "2024", 2024, 2024.0, "20240101", 1704067200, "1704067200000"),
        *(date(2024, 1, 1), pd.Timestamp("2024-01-01", tz="UTC"), np.datetime64("2024-01-01", "ns")),
        *("1 Jan 2024", "01/01/2024", 45292),
    ],
)
def test_spellings_of_a_date(value):
    assert CELLS.date(value, "") == datetime(2024, 1, 1)


def test_spellings_of_numbers_and_text():
    numbers = (" 1e3", "Yes", False, np.float32(2), "1,5", "1.234", "$1,234.5", "12 %", "(3)")
    assert [CELLS.number(value, "") for value in numbers] == [1000, 1, 0, 2, 1.5, 1.234, 1234.5, 0.12, -3]
    assert all(math.isnan(CELLS.number(value, "")) for value in (None, "", "null", pd.NA, pd.NaT))
    assert [CELLS.text(value, "") for value in (12.0, " a ", ["a", "b"], "null", [])] == [
        "12",
        "a",
        "a, b",
        "null",
        None,
    ]


def test_the_settings_decide_what_could_be_read_either_way():
    german = CellReader.from_settings({"decimal": ",", "date_order": "day-first", "fold": 1})
    assert [german.number(value, "") for value in ("2.900", "2,900", "1234.5", 2.9)] == [2900, 2.9, 1234.5, 2.9]
    assert german.date("01/02/2024", "") == german.date("2024-02-01", "") == datetime(2024, 2, 1)
    assert CellReader.from_settings({}) == CELLS


@pytest.mark.parametrize("value", ["1,234", "inf", "1e39", "1_0", "cheap", [1, 2], 10**400], ids=lambda v: str(v)[:9])
def test_what_is_no_clear_number_is_refused(value):
    with pytest.raises(InputError, match="The price is"):
        CELLS.number(value, "The price")


@pytest.mark.parametrize("value", ["01/02/2024", "now", "10:30", "2024-13-01", 7, "9" * 400], ids=lambda v: str(v)[:10])
def test_what_is_no_clear_date_is_refused(value):
    with pytest.raises(InputError, match="The date is"):
        CELLS.date(value, "The date")


def as_column(convert, written, data):
    """The cells as training reads them, and a reader of single values under the conventions that it noted."""
    reading = Reading(Settings().updated({"data": data}))
    column = pd.Series(written, reading.index(Path("a.csv"), range(len(written))), "str", "a")
    values = convert(column, reading)
    assert reading.findings == []
    noted = reading.notes.get("conventions", {}).get("a", {})
    return values.tolist(), CellReader.from_settings(data | noted)


@given(
    cents=st.lists(st.integers(-(10**9), 10**9), max_size=4),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    told=st.booleans(),
)
def test_a_number_is_the_same_in_a_column_and_alone(cents, marks, told):
    written = [*(f"{cent / 100:,.2f}" for cent in cents), "2,900", "0.25"]
    written = [text.translate(str.maketrans(",.", marks)) for text in written]
    numbers, cells = as_column(as_numbers, written, {"decimal": marks[1]} if told else {})
    assert numbers == [cells.number(text, "") for text in written] == [*(cent / 100 for cent in cents), 2900, 0.25]


@given(
    days=st.lists(st.dates(date(2001, 1, 1), date(2050, 1, 1)), max_size=4),
    layout=st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y 00:00", "%d/%m/%y", "%d %b %Y"]),
)
def test_a_date_is_the_same_in_a_column_and_alone(days, layout):
    days = [pd.Timestamp(day) for day in (*days, "2024-02-01", "2024-01-31")]
    written = [day.strftime(layout) for day in days]
    dates, cells = as_column(as_dates, written, {})
    assert dates == [cells.date(text, "") for text in written] == days


def test_a_whole_float_is_the_same_text_in_a_column_and_alone():
    assert as_text(pd.Series([12.0, 12.5])).tolist() == [CELLS.text(12.0, ""), CELLS.text(12.5, "")] == ["12", "12.5"]
