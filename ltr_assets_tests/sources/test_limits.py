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


def test_a_stray_cell_far_below_is_refused_too(files):
    assert "row 1,048,576 and column AU" in files.shop_refusal(workbook(AU1048576="x"))


@pytest.mark.parametrize("long", ["lamp " * 199_000, b"lamp " * 199_000], ids=["text", "binary"])
def test_a_small_parquet_file_that_would_take_gigabytes_is_refused(files, long):
    body, file = pa.DictionaryArray.from_arrays([0] * 7000, [long]), io.BytesIO()
    pq.write_table(pa.table({"doc_id": range(7000), "text": body}), file, store_schema=False)
    assert "6,965 MB once read" in files.shop_refusal({"documents.csv": None, "documents.parquet": file.getvalue()})


def test_too_many_text_columns_are_refused(files, monkeypatch):
    monkeypatch.setattr("ltr_assets.sources.tables.MAX_TEXT_COLUMNS", 5)
    header = ",".join(f"c{number}" for number in range(6))
    table = f"doc_id,title,{header}\n" + "".join(f"d{n},a,{header}\n" for n in (1, 2, 3))
    assert "more than 5 columns of text" in files.shop_refusal({"documents.csv": table})
