"""Small files that would take far more memory once read."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def workbook(**cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["doc_id", "title"], ["d1", "red sofa"], ["d2", "blue lamp"], ["d3", "rug"]):
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
        book.active[place].number_format = "0.00"
    book.save(file)
    return {"documents.csv": None, "documents.xlsx": file.getvalue()}


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table({"doc_id": [f"d{n}" for n in range(300)], "title": ["sofa"] * 300, **columns}), file)
    return {"documents.csv": None, "documents.parquet": file.getvalue()}


def test_a_stray_cell_in_the_far_corner_is_refused_with_its_place(files):
    assert "row 1,048,576 and column XFD" in files.shop_refusal(workbook(XFD1048576="x"))


def test_a_distant_cell_that_is_only_formatted_does_no_harm(files):
    assert files.shop(workbook(XFD1048576=None)).documents["title"].tolist() == ["red sofa", "blue lamp", "rug"]


@pytest.mark.parametrize("wrap", [lambda text: text, lambda text: [text], lambda text: {"inner": text}])
def test_a_long_text_counts_each_time_that_parquet_repeats_it(files, wrap):
    repeated = parquet(body=[wrap("lamp " * 2000)] * 300)
    assert "data.max_gigabytes" in files.shop_refusal(repeated, data={"max_gigabytes": 0.001})
    assert files.shop(repeated).documents.iloc[0, -1].count("lamp") == 2000
