"""The same table, as different programs and people save it."""

import csv
import gzip
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ltr_assets.errors import InputError
from ltr_assets_tests.sources.conftest import SHOP, rows


def parsed(text):
    return pd.read_csv(io.StringIO(text))


def workbook(text):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet, table = book.create_sheet(), parsed(text)
    if "date" in table:
        table["date"] = pd.to_datetime(table["date"])
    for row in [["Export"], [], list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


SPELLINGS = {
    "semicolons and decimal commas": (".csv", lambda text: text.replace(",", ";").replace(".", ",")),
    "a byte-order mark": (".csv", lambda text: "\ufeff" + text),
    "CRLF": (".csv", lambda text: text.replace("\n", "\r\n")),
    "upper-case headers": (".csv", lambda text: text.split("\n")[0].upper() + text[text.index("\n") :]),
    "blank rows": (".csv", lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n")),
    "a title": (".csv", lambda text: "Export of 3 May, final\n\n" + text),
    "spaces": (".csv", lambda text: text.replace(",", " , ")),
    "all quoted": (".csv", lambda text: parsed(text).to_csv(index=False, quoting=csv.QUOTE_ALL)),
    "row numbers": (".csv", lambda text: parsed(text).to_csv()),
    "aliases": (
        ".csv",
        lambda t: t.replace("query_id", "QID").replace("doc_id", "docid").replace("relevance", "Label"),
    ),
    "day first": (".csv", lambda text: text.replace("2024-01-31", "31.01.2024").replace("2024-02-01", "01.02.2024")),
    "month first": (".csv", lambda text: text.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024")),
    "month names": (".csv", lambda t: t.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", '"Feb 1, 2024"')),
    "time zones": (".csv", lambda text: text.replace("2024-01-31", "2024-01-31T02:00:00+02:00")),
    "epoch": (".csv", lambda text: text.replace("2024-01-31", "1706659200").replace("2024-02-01", "1706745600")),
    "day numbers": (".csv", lambda text: text.replace("2024-01-31", "45322").replace("2024-02-01", "45323")),
    "missing marks": (".csv", lambda text: text.replace("rug,,", "rug,N/A,NULL")),
    "TSV": (".tsv", lambda text: text.replace(",", "\t")),
    "gzip": (".csv.gz", lambda text: gzip.compress(text.encode())),
    "JSON Lines": (".jsonl", lambda text: parsed(text).to_json(orient="records", lines=True)),
    "a JSON array": (".json", lambda text: parsed(text).to_json(orient="records", indent=2)),
    "Parquet": (".parquet", lambda text: parsed(text).to_parquet()),
    "xlsx": (".xlsx", workbook),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_same_result(files, spelling):
    suffix, respell = SPELLINGS[spelling]
    corpus = files.read({name.replace(".csv", suffix): respell(text) for name, text in SHOP.items()})
    expected = files.shop()
    for table in ("documents", "queries", "judgments"):
        pd.testing.assert_frame_equal(getattr(corpus, table), getattr(expected, table))
    assert corpus.findings == []


def with_column(name, *cells, separator=","):
    lines = [f"doc_id,title,{name}", *(f"d{number},thing,{{}}" for number in (1, 2, 3))]
    return {"documents.csv": "\n".join(lines).replace(",", separator).format(*cells)}


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (('"1,234.5"', '"2,000"', "3"), ",", [1234.5, 2000, 3]),
        (("1.234,5", "2.000", "3"), ";", [1234.5, 2000, 3]),
        (("1 234,5", "−2", "3e2"), ";", [1234.5, -2, 300]),
        (("$4.50", "12%", "(3)"), ",", [4.5, 0.12, -3]),
        (("0.125", "1.234", "3"), ";", [0.125, 1.234, 3]),
    ],
)
def test_numbers(files, cells, separator, expected):
    assert files.shop(with_column("price", *cells, separator=separator)).documents["price"].tolist() == expected


def test_what_could_be_read_either_way_names_its_setting(files):
    numbers, dates = with_column("price", "1,234", "2", "3", separator=";"), with_column("date", "01/02/2024", "", "")
    assert "line 2" in files.shop_refusal(numbers) and "data.decimal" in files.shop_refusal(numbers)
    assert files.shop(numbers, data={"decimal": ","}).documents["price"].iloc[0] == 1.234
    assert files.shop(numbers, data={"decimal": "."}).documents["price"].iloc[0] == 1234
    assert "data.date_order" in files.shop_refusal(dates)
    assert files.shop(dates, data={"date_order": "day-first"}).documents["date"].iloc[0].month == 2
    assert "is not a date" in files.shop_refusal(with_column("date", "13/02/2024", "02/13/2024", "14/02/2024"))


def test_no_date_is_completed_from_the_clock(files):
    assert "date is not a date: '10:30' (3 in all" in files.shop_refusal(with_column("date", "10:30", "now", "May 3"))


def test_another_encoding_is_named_not_guessed(files):
    latin = {"documents.csv": SHOP["documents.csv"].replace("rug", "café").encode("cp1252")}
    assert "line 4" in files.shop_refusal(latin) and "data.encoding" in files.shop_refusal(latin)
    assert files.shop(latin, data={"encoding": "cp1252"}).documents["title"].iloc[2] == "café"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("documents.csv", 'doc_id,title\nd1,"two\nlines"\nd2,"cut o', "line 4: the file ends inside a quoted field"),
        ("documents.tsv", 'doc_id\ttitle\nd1\t"cut o', "line 2: the file ends inside a quoted field"),
        ("documents.csv", 'doc_id,title\nd1,"open\nd2,"lamp"\n', "line 2: text follows the end of a quoted field"),
        ("documents.csv", "doc_id,title\nd1,red, soft\n", "line 2: 3 cells under a header of 2"),
        ("documents.csv", "doc_id,title,text\nd1,a,b\nd2,cut", "line 3: 2 cells under a header of 3"),
        ("documents.csv", "doc_id,title,title\nd1,a,b\n", "two columns are named 'title'"),
        pytest.param("documents.csv", "doc_id,title" + "," * 20_000, "more than 10,000 columns", id="wide"),
        ("documents.csv", "doc_id,title\n", "has no rows"),
        ("documents.csv", "", "is empty"),
        # Without an id, gzip's timestamp would name the test, and parallel workers would collect different tests.
        pytest.param("documents.csv.gz", gzip.compress(b"doc_id,title\nd1,a\n")[:-9], "cannot be read", id="cut gzip"),
        ("documents.jsonl", '{"id": "d1", "text": "a"}\n{"id": "d2", "te', "line 2: not valid JSON"),
        ("documents.jsonl", '{"id": "d1", "text": "\\ud800"}', "half of a character"),
        ("documents.parquet", b"PAR1 and no more", "not a whole Parquet file"),
        ("documents.xlsx", b"PK", "not a whole Excel workbook"),
    ],
)
def test_damaged_files(files, name, content, expected):
    message = files.shop_refusal({"documents.csv": None} | {name: content})
    assert name in message and expected in message


def test_a_file_past_the_limit_is_refused_by_its_decompressed_size(files):
    bomb = {"documents.csv": None, "documents.csv.gz": gzip.compress(b"doc_id,title\n" + b"d1,a\n" * 500_000)}
    assert "data.max_gigabytes" in files.shop_refusal(bomb, data={"max_gigabytes": 0.001})


def test_plain_tsv_keeps_its_quotation_marks(files):
    corpus = files.shop({"documents.csv": None, "documents.tsv": 'id\ttext\nd1\t"Red" sofa\nd2\t5" lamp\nd3\trug\n'})
    assert corpus.documents["text"].tolist() == ['"Red" sofa', '5" lamp', "rug"]


def test_columns_are_mapped_for_all_tables_or_for_one(files):
    changes = {
        "documents.csv": "code,Heading\nd1,a\nd2,b\nd3,c\n",
        "judgments.csv": SHOP["judgments.csv"].replace("doc_id,relevance", "item,stars"),
    }
    columns = {"doc_id": "code", "title": "heading", "relevance": "stars", "judgments": {"doc_id": "item"}}
    assert rows(files.shop(changes, data={"columns": columns}).judgments) == rows(files.shop().judgments)
    assert "Did you mean 'relevance'?" in files.shop_refusal({}, data={"columns": {"relevence": "stars"}})


shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from(',;"\n\t|'), min_size=1).map(str.strip)


@shared_folder
@given(titles=st.lists(TEXT.filter(bool), min_size=3, max_size=3), separator=st.sampled_from(",;\t"))
def test_any_text_survives(files, titles, separator):
    table = pd.DataFrame({"doc_id": ["d1", "d2", "d3"], "title": titles}).to_csv(index=False, sep=separator)
    assert files.shop({"documents.csv": table}).documents["title"].tolist() == titles


@shared_folder
@given(name=st.sampled_from(list(SHOP)), place=st.integers(0, 90), cut=st.integers(0, 20), noise=st.binary(max_size=4))
def test_damage_gives_a_corpus_or_a_message(files, name, place, cut, noise):
    content = SHOP[name].encode()
    try:
        corpus = files.shop({name: content[:place] + noise + content[place + cut :]})
    except InputError as error:
        assert ".csv" in str(error)
    else:
        assert corpus.judgments["query_id"].isin(corpus.queries["query_id"]).all()
