"""Nothing is dropped or merged in silence."""

import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.report.judging import review_csv
from ltr_assets_tests.sources.conftest import SHOP, messages, rows

REVIEW = "query_id,doc_id,relevance\nq3,d1,3\nq3,d2,\n"


def listed(corpus):
    return {file["file"]: file for file in corpus.notes["files"]}


def test_validate_lists_every_file_and_column(files):
    documents = ",SKU,Product Name,price,spare,views,published\n" + "".join(
        f"{n},d{n},a,{n},,1,no\n" for n in (1, 2, 3)
    )
    others = {"judgments.csv": "qid,docid,grade,by\nq1,d1,1,x\nq2,d2,1,y\nq3,d3,1,z\n", "stock.xls": "", "a.md": ""}
    arguments = ["validate", str(files.write(SHOP | others | {"documents.csv": documents}))]
    arguments += ["--set", "data.kinds.views=ignore"]
    found = {
        file.pop("file"): file for file in json.loads(CliRunner().invoke(ltr, [*arguments, "--json"]).stdout)["files"]
    }
    assert list(found) == ["documents.csv", "queries.csv", "judgments.csv", "stock.xls"]
    assert found["documents.csv"]["columns"] == {
        **{"SKU": "doc_id", "Product Name": "title", "column 1": "not used (no name)"},
        **dict.fromkeys(["price", "published"], "number column of the documents"),
        **{"spare": "not used (no usable value)", "views": "not used (data.kinds)"},
    }
    text = CliRunner().invoke(ltr, arguments).stdout
    for line in ("judgments.csv: judgments, 3 rows", "  relevance: grade", "judgments): by", "stock.xls: not read ("):
        assert line in text


def test_a_feature_may_have_any_name(files):
    names = ["price", "weight", "confidence", "user", "index"]
    table = pd.DataFrame({"qid": [n // 6 for n in range(60)], "doc_id": range(60), "label": [2, 1, 1, 0, 0, 0] * 10})
    table = table.assign(**{name: [n * 7 % 11 for n in range(60)] for name in names}, judge=3, row=range(60), note="a")
    corpus = files.read({"export.csv": table.to_csv(index=False)})
    assert list(corpus.features)[2:] == names
    uses = listed(corpus)["export.csv"]["columns"]
    assert [name for name, use in uses.items() if use.startswith("not used")] == ["judge", "row", "note"]


@pytest.mark.parametrize(
    "name",
    ["judgments_review_test.csv", "anna_judgments_to_review.csv", "judgments_to_review (1).csv", "judgments_2.csv"],
)
def test_a_review_is_merged_whatever_its_name(files, name):
    corpus = files.shop({name: REVIEW})
    assert rows(corpus.judgments)[4:] == [("q3", "d1", 3)] and listed(corpus)[name]["read_as"] == "reviews"
    assert "split" not in corpus.queries and ("adds its rows" in messages(corpus)) == ("review" not in name)


@pytest.mark.parametrize("name", ["judgments_old.csv", "judgments - Copy.csv", "judgments_test.csv", "qrels.bak.txt"])
def test_an_outdated_or_second_file_is_named_and_not_read(files, name):
    corpus = files.shop({name: REVIEW})
    assert len(corpus.judgments) == 4 and listed(corpus)[name]["read_as"].startswith("not read")
    assert f"{name} is not used" in messages(corpus) and "data.judgments" in messages(corpus)


def test_an_outdated_part_is_not_joined(files):
    parts = {"documents.csv": None, "docs.csv": SHOP["documents.csv"], "docs_backup.csv": "doc_id,title\nd1,other\n"}
    assert len(files.shop(parts).documents) == 3


def test_a_review_file_saved_as_xlsx(files):
    pairs = [{"query_id": "q1", "query": "sofa", "doc_id": name, "title": "=1+1"} for name in ("007", "-5", "12")]
    # A spreadsheet takes ids for numbers when it opens the CSV file.
    sheet = pd.read_csv(io.BytesIO(review_csv(pairs))).assign(doc_id=[7, "'-5", 12], relevance=[3, 1, None])
    sheet.to_excel(book := io.BytesIO(), index=False)
    documents = SHOP["documents.csv"] + "007,bed,,\n-5,desk,,\n12,chair,,\n"
    corpus = files.shop({"documents.csv": documents, "judgments_to_review.xlsx": book.getvalue()})
    assert rows(corpus.judgments)[4:] == [("q1", "007", 3), ("q1", "-5", 1)]


def test_spellings_of_a_query_are_one_query(files):
    corpus = files.read(
        {"t.csv": "query,doc_id,title,grade\nSOFA,d1,red,2\nsofa,d2,blue,0\nC++,d1,red,1\nC,d1,red,1\n"}
    )
    assert corpus.judgments["query_id"].tolist() == ["sofa", "sofa", "C++", "C"]
    assert "line 2: a query has a second spelling: 'SOFA'" in messages(corpus)


def test_spellings_with_their_own_feature_rows_stay_apart(files):
    table = "query,doc_id,label,f\nsofa,a,1,1\nSOFA,a,1,2\nlamp,a,1,1\nLamp,b,0,2\n"
    assert files.read({"t.csv": table}).queries["query_id"].tolist() == ["sofa", "SOFA", "lamp"]


def test_two_spellings_of_a_documents_number_are_one_value(files):
    table = "query,doc_id,title,grade,price\nsofa,d1,red,2,3\nsofa,d2,blue,0,4\nlamp,d1,red,0,3.0\n"
    assert files.read({"t.csv": table}).documents["price"].tolist() == [3, 4]


def test_a_row_of_totals_is_no_document(files):
    corpus = files.shop({"documents.csv": SHOP["documents.csv"] + "Total,,,1.75\n"})
    assert len(corpus.documents) == 3 and "line 5: the last row holds totals" in messages(corpus)
    assert len(files.shop({"documents.csv": SHOP["documents.csv"] + "4,Total,,1.75\n"}).documents) == 4


@pytest.mark.parametrize(("documents", "judged"), [("10", "10.0"), ("10.0", "10")])
def test_ids_that_differ_by_a_point_and_a_zero_are_matched(files, documents, judged):
    tables = {
        "documents.csv": f"doc_id,title\n{documents},a\n7,b\n7.0,c\n",
        "judgments.csv": f"query,doc_id,relevance\nsofa,{judged},1\nsofa,7.0,2\nsofa,007,1\n",
    }
    corpus = files.read(tables)
    assert corpus.judgments["doc_id"].tolist() == [documents, "7.0", "007"]
    assert "The two spellings are matched" in messages(corpus)
