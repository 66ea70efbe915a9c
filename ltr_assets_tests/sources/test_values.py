"""Columns as people have them. Each value must also mean the same in a request."""

import json
import math
from datetime import datetime

import pandas as pd
import pytest

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import column_kind
from ltr_assets.sources.cells import CellReader
from ltr_assets_tests.sources.conftest import messages

MARCH = datetime(2024, 3, 1)


def read(files, name, cells, **data):
    """The column as training reads it, the warnings, and the reader that a bundle would use for requests."""
    lines = [json.dumps({"id": f"d{n}", "title": "sofa", name: cell}) for n, cell in enumerate(cells, 1)]
    corpus = files.shop({"documents.csv": None, "documents.jsonl": "\n".join(lines)}, data=data)
    column = corpus.documents.iloc[:, -1]
    noted = json.loads(json.dumps(corpus.notes.get("conventions", {}).get(column.name, {})))
    return column, messages(corpus), CellReader.from_settings(data | noted)


@pytest.mark.parametrize(
    "written",
    [
        "Fri Mar 01 2024 09:00:00 GMT+0900",
        "Fri Mar 01 2024 09:00:00 GMT+0900 (Japan Standard Time)",
        "2024-02-29 19:00 UTC-5",
        "01/Mar/24 12:00 AM",
        "01/Mar/2024:01:00:00 +0100",
        "Mar 1, 2024 @ 00:00:00.000",
        "2024-03-01 09:00:00.000 +0900 JST m=+0.000012",
        "Thu Feb 29 16:00:00 PST 2024",
        "Fri Mar 01 00:00:00 +0000 2024",
        "Fri, 01 Mar 2024 00:00:00 GMT",
        "2024-03-01T09:00+09:00[Asia/Tokyo]",
        "2024-03-01 00:00:00,000",
        "2024-03-01 00:00:00 UTC",
        "2024-03-01 01:00:00+01",
        "01-MAR-24 12.00.00.000000 AM",
        "2024:03:01 00:00:00",
        "20240301T000000Z",
        "2024年3月1日",
        "２０２４-０３-０１",
        "March 1st, 2024",
    ],
)
def test_times_as_programs_print_them(files, written):
    column, warnings, cells = read(files, "Created", [written] * 3)
    assert column.tolist() == [MARCH] * 3 == [cells.date(written, "")] * 3 and not warnings


def test_a_zone_that_has_several_meanings_is_not_dropped():
    with pytest.raises(InputError):
        CellReader().date("Fri Mar 01 05:30:00 IST 2024", "")


def test_a_setting_takes_any_other_format(files):
    written = ["01|03|2024 0h", "2024-03-01", "01|03|2024 0h"]
    with pytest.raises(InputError, match=r"data\.date_format"):
        read(files, "date", written)
    for name in ("date", "seen"):
        column, _, cells = read(files, name, written, date_format="%d|%m|%Y %Hh")
        assert column.tolist() == [cells.date(cell, "") for cell in written] == [MARCH] * 3
    with pytest.raises(InputError, match="with a year"):
        Settings().updated({"data": {"date_format": "dd.mm.yyyy"}})


def test_each_unix_time_has_its_own_unit(files):
    written = [1709251200, 1709251200000, "1709251200000000", "2024-03-01", 20240301, -315619200]
    column, _, cells = read(files, "date", written)
    assert column.tolist() == [cells.date(cell, "") for cell in written] == [MARCH] * 5 + [datetime(1960, 1, 1)]


@pytest.mark.parametrize(
    ("real", "placeholder"),
    [
        *(
            ("2024-03-01", day)
            for day in ("9999-12-31", "0001-01-01T00:00:00", "1970-01-01", "1900-01-01", "2099-12-31")
        ),
        *((1709251200, 0), (1709251200, 253402300799), (1709251200000, 253402214400000), (20240301, 99991231)),
    ],
)
def test_a_placeholder_date_is_missing_and_counted(files, real, placeholder):
    column, warnings, cells = read(files, "date", [real, real, placeholder])
    assert column.dropna().tolist() == [MARCH] * 2 and cells.date(placeholder, "") is None
    assert "line 3: date is a placeholder" in warnings


def test_the_first_day_of_1970_is_real_among_its_neighbours(files):
    column, warnings, cells = read(files, "date", ["1968-05-01", "1970-01-01", "1999-01-01"])
    assert column[1] == cells.date("1970-01-01", "") == datetime(1970, 1, 1) and not warnings


@pytest.mark.parametrize(
    "written",
    [
        ["2.9.2", "1.2.10", "10.0.1"],
        ["10.0.0.1", "192.168.1.20", "8.8.8.8"],
        ["1,2,3", "4,5,6", "7,8,9"],
        ["2.9", "2.10", "2.9.2"],
        ["2024.1.2", "2023.10.1", "2024.3.0"],
        ["8-10-12", "6-8-10", "10-12-14"],
    ],
)
def test_what_only_resembles_a_number_is_kept_as_written(files, written):
    column, warnings, _ = read(files, "firmware", written * 2)
    assert (column_kind(column), column.tolist(), warnings) == ("category", written * 2, "")


@pytest.mark.parametrize("dirty", ["call us", "2.9.2", "inf", "1e99"])
def test_one_dirty_cell_is_missing_and_named(files, dirty):
    column, warnings, cells = read(files, "price", ["1.5", "２０．２５", dirty, "4", "5", "#DIV/0!"])
    assert column.dropna().tolist() == [1.5, 20.25, 4, 5] and math.isnan(cells.number(dirty, ""))
    assert f"line 3: price is not a number: {dirty!r}. Such a cell counts as missing" in warnings
    with pytest.raises(InputError, match="line 3"):
        read(files, "price", ["1.5", "2", dirty], kinds={"price": "number"})


def test_an_impossible_day_does_not_refuse_an_inferred_date(files):
    column, warnings, cells = read(files, "added", ["2024-03-01"] * 5 + ["2024-02-31"])
    assert column.dropna().tolist() == [MARCH] * 5 and cells.date("2024-02-31", "") is None
    assert "line 6: added is not a date" in warnings


def test_a_name_that_suggests_the_date_does_not_refuse_other_values(files):
    column, _, _ = read(files, "published", ["yes", "no", "yes"])
    assert (column.name, column.tolist()) == ("published", [1, 0, 1])


def test_a_list_of_one_is_its_value(files):
    for written in ([[10.5], [], [3]], [[10.5], None, 3], ["[10.5]", "[]", "[3]"]):
        column, _, cells = read(files, "price", written)
        pd.testing.assert_series_equal(column, pd.Series([cells.number(cell, "") for cell in written], name="price"))
        assert column.dropna().tolist() == [10.5, 3]


@pytest.mark.parametrize("write", [list, json.dumps, repr])
def test_the_order_of_tags_changes_nothing(files, write):
    written = [write(tags) for tags in (["sale", "new"], ["new", "sale"], ["new"], ["new"])]
    column, _, cells = read(files, "tags", written)
    assert column.tolist() == [cells.text(cell, "") for cell in written] == ["new, sale", "new, sale", "new", "new"]
    assert column_kind(column) == "category"


def test_a_list_of_paragraphs_keeps_its_order(files):
    assert read(files, "body", [["Soft.", "And red."]] * 3)[0][0] == "Soft., And red."


def test_spellings_of_a_category(files):
    column, warnings, cells = read(files, "brand", ["Café", "Cafe\u0301", "Café", "Café", "Café", "CAFÉ"])
    assert column.nunique() == 2 and cells.text("Cafe\u0301", "") == "Café"
    assert "line 6: brand has a second spelling of a value: 'CAFÉ'" in warnings


def test_numbers_with_a_unit_are_pointed_out(files):
    assert "weight has a unit beside each number" in read(files, "weight", ["12 kg", "1.5 kg", "3 kg"])[1]
