import re

import pandas as pd
import pytest

from ltr_assets.schema import MAX_CANDIDATES, MAX_FIELD_CHARS, MAX_QUERY_CHARS, Corpus, column_kind
from ltr_assets.sources.checks import CHECKS
from ltr_assets_tests.sources.conftest import SHOP, messages, rows

JUDGED = SHOP["judgments.csv"]


def test_clean_tables_are_typed_and_have_no_findings(files, tmp_path):
    corpus = files.shop()
    assert rows(corpus.judgments) == [("q1", "d1", 2), ("q1", "d2", 0), ("q2", "d2", 1.5), ("q3", "d3", 1)]
    assert corpus.documents["date"].iloc[0] == pd.Timestamp("2024-01-31")
    assert corpus.documents.iloc[2][["date", "authority"]].isna().all()
    assert (corpus.findings, corpus.candidates) == ([], None)
    corpus.save(tmp_path)
    pd.testing.assert_frame_equal(Corpus.load(tmp_path).documents, corpus.documents)


def test_ids_and_queries_stay_as_typed(files):
    corpus = files.read(
        {
            "documents.csv": "doc_id,title\n007,null\n7,12\n1e5,NA\n",
            "queries.csv": "query_id,query\n01,null\n1,NA\nNA,nan\n",
            "judgments.csv": "query_id,doc_id,relevance\n01,007,1\n1,7,1\nNA,1e5,1\n",
        }
    )
    assert rows(corpus.documents) == [("007", "null"), ("7", "12"), ("1e5", "NA")]
    assert rows(corpus.queries) == [("01", "null"), ("1", "NA"), ("NA", "nan")]
    assert corpus.findings == []


def test_a_pair_judged_twice_counts_once_or_is_averaged(files):
    corpus = files.shop({"judgments.csv": JUDGED + "q1,d1,2\nq3,d3,2\nq3,d3,3\n"})
    assert corpus.judgments["relevance"].tolist() == [2, 0, 1.5, 2]
    assert [(finding.check, finding.count) for finding in corpus.findings] == [("rows_unique", 1)] * 2
    assert "line 7: a pair is judged again with another grade" in messages(corpus)


def test_a_candidate_listed_twice_is_refused_with_both_lines(files):
    message = files.shop_refusal({"candidates.csv": "query_id,doc_id\nq1,d1\nq1,d2\nq1,d1\n"})
    assert "candidates.csv, line 4" in message and "line 2" in message and "'d1'" in message


def test_judgments_that_match_no_document(files):
    message = files.shop_refusal({"judgments.csv": re.sub(r",d(\d)", r",doc-\1", JUDGED)})
    assert "4 in all" in message and "'doc-1'" in message and "look like 'd1'" in message
    corpus = files.shop({"judgments.csv": JUDGED + "q1,gone,3\n"})
    assert ("q1", "gone", 3) in rows(corpus.judgments)
    assert [(finding.check, finding.count) for finding in corpus.findings] == [("ids_match", 1)]


def test_grades(files):
    assert files.shop({"judgments.csv": JUDGED + "q2,d1,2.33\n"}).judgments["relevance"].iloc[-1] == 2.33
    assert 'labels.gain = "linear"' in files.shop_refusal({"judgments.csv": JUDGED + "q2,d1,100\n"})
    linear = files.shop({"judgments.csv": JUDGED + "q2,d1,100\n"}, labels={"gain": "linear"})
    assert linear.judgments["relevance"].max() == 100
    negative = files.shop({"judgments.csv": JUDGED + "q2,d1,-1\n"})
    assert negative.judgments["relevance"].iloc[-1] == 0
    assert "line 6: a grade is negative: -1" in messages(negative)
    assert "judgments.csv, line 6: the grade is empty" in files.shop_refusal({"judgments.csv": JUDGED + "q2,d1,\n"})
    assert len(files.shop({"judgments.csv": JUDGED + "q2,d1,\n"}, data={"skip_ungraded": True}).judgments) == 4


def test_grades_in_words(files):
    worded = {"judgments.csv": "qid,docid,label\nq1,d1,Exact\nq2,d2,partial\nq3,d3,0\n"}
    assert "[data.grades]" in files.shop_refusal(worded)
    assert files.shop(worded, data={"grades": {"Exact": 2, "Partial": 1}}).judgments["relevance"].tolist() == [2, 1, 0]


def test_a_column_that_is_lost_or_only_mostly_numbers_is_reported(files):
    corpus = files.shop({"documents.csv": "doc_id,title,size,spare\nd1,a,10,\nd2,b,12,\nd3,c,XL,\nd4,d,8,\nd5,e,S,\n"})
    assert "line 4: size is not all numbers or dates: 'XL'" in messages(corpus)
    assert "spare has no usable value" in messages(corpus)


def test_every_error_is_listed_at_once(files):
    message = files.shop_refusal(
        {
            "documents.csv": SHOP["documents.csv"] + "d1,other,,\nd4,chair,soon,high\n",
            "queries.csv": "query_id,query,split\nq1,sofa,holdout\nq2,,\nq3,rug,\n",
            "judgments.csv": JUDGED + "q1,,1\nq2,d1,good\nq2,d3,inf\n",
        }
    )
    for expected in (
        "documents.csv, line 5: doc_id is used again for another row, after line 2: 'd1'",
        "documents.csv, line 6: date is not a date: 'soon'",
        "documents.csv, line 6: authority is not a number: 'high'",
        "queries.csv, line 2: unknown split: 'holdout'",
        "queries.csv, line 3: a query has no text",
        "judgments.csv, line 6: doc_id is empty",
        "judgments.csv, line 7: relevance is not a number: 'good'",
        "also line 8 'inf'",
    ):
        assert expected in message


def test_an_unreadable_file_hides_no_problem_of_another(files):
    message = files.shop_refusal({"documents.csv": "code,label\n1,x\n", "judgments.csv": JUDGED + "q2,d1,good\n"})
    assert "has no column 'doc_id'" in message and "[data.columns]" in message and "'good'" in message


def test_queries_without_judgments_or_anything_relevant(files):
    corpus = files.shop(
        {"queries.csv": SHOP["queries.csv"] + "q4,bed\nq5,desk\n", "judgments.csv": JUDGED + "q5,d1,0\n"}
    )
    assert corpus.queries["query_id"].tolist() == ["q1", "q2", "q3", "q5"]
    assert "has no judgment: 'q4'" in messages(corpus) and "nothing relevant: 'q5'" in messages(corpus)
    assert {finding.check for finding in corpus.findings} <= set(CHECKS)
    assert "no grade is above 0" in files.shop_refusal({"judgments.csv": "query_id,doc_id,relevance\nq1,d1,0\n"})


def test_empty_documents_and_queries_of_punctuation_are_kept(files):
    corpus = files.shop(
        {"documents.csv": "doc_id,title\nd1,\nd2, \nd3,rug\n", "queries.csv": "qid,query\nq1,?!\nq2,the\nq3,-\n"}
    )
    assert len(corpus.documents) == 3 and corpus.queries["query"].tolist() == ["?!", "the", "-"]
    assert corpus.findings[0].count == 2


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [("rank", ("2", "1"), [-2, -1]), ("score", ("0.1", "7"), [0.1, 7]), ("score,rank", ("9,2", "1,1"), [-2, -1])],
)
def test_the_engines_order(files, header, cells, expected):
    corpus = files.shop({"candidates.csv": f"query_id,doc_id,{header}\nq1,d1,{cells[0]}\nq2,d2,{cells[1]}\n"})
    assert corpus.candidates["engine_score"].tolist() == expected


def test_candidates_may_list_other_queries_but_not_miss_most(files):
    others = "query_id,doc_id\n" + "".join(f"x{number},d1\n" for number in range(9)) + "q1,d1\n"
    assert "a query has no candidates: 'q2'" in files.shop_refusal({"candidates.csv": others})
    assert rows(files.shop({"candidates.csv": others + "q2,d2\n"}).candidates) == [("q1", "d1"), ("q2", "d2")]


def test_nothing_graded_yet(files):
    blank = {"judgments.csv": "qid,docid,grade\nq1,d1,\n"}
    assert "has a grade yet" in files.shop_refusal(blank, data={"skip_ungraded": True})


def test_limits(files):
    ids = range(MAX_CANDIDATES + 1)
    crowded = {
        "documents.csv": SHOP["documents.csv"] + "".join(f"x{number},thing,,\n" for number in ids),
        "candidates.csv": "query_id,doc_id\n" + "".join(f"q2,x{number}\n" for number in ids),
    }
    assert "more than 10,000 candidates: 'q2'" in files.shop_refusal(crowded)
    long_query = SHOP["queries.csv"].replace("lamp", "a" * (MAX_QUERY_CHARS + 1))
    assert "line 3: a query is longer than 10,000" in files.shop_refusal({"queries.csv": long_query})
    for quote in ("", '"'):
        long_title = SHOP["documents.csv"].replace("rug", quote + "a" * (MAX_FIELD_CHARS + 5) + quote)
        message = files.shop_refusal({"documents.csv": long_title})
        assert "line 4" in message and "longer than 1,000,000" in message and len(message) < 1000


def test_kinds_are_inferred_and_can_be_set(files):
    table = "doc_id,title,brand,price,added,blurb,zip,in_stock,nothing\n" + "".join(
        f"d{n},{n},{'ab'[n % 2]},{n}.5,2024-01-{n:02},words about item {n} here,0{n}234,{'yes' if n % 2 else 'no'},\n"
        for n in range(1, 9)
    )
    documents = files.shop({"documents.csv": table}).documents
    assert {name: column_kind(column) for name, column in documents.items()} == {
        **{"doc_id": "text", "title": "text", "brand": "category", "price": "number", "added": "date"},
        **{"blurb": "text", "zip": "category", "in_stock": "number"},
    }
    documents = files.shop({"documents.csv": table}, data={"kinds": {"brand": "text", "price": "ignore"}}).documents
    assert column_kind(documents["brand"]) == "text" and "price" not in documents


def test_reviewed_judgments_are_added_and_their_blanks_skipped(files):
    corpus = files.shop(
        {
            "documents.csv": SHOP["documents.csv"] + "-5,=1+1,,\n",
            "judgments_to_review.csv": "query_id,query,doc_id,title,relevance\nq1,sofa,'-5,'=1+1,3\nq2,lamp,d1,red,\n",
        }
    )
    assert rows(corpus.judgments)[4:] == [("q1", "-5", 3)]
    assert len(files.shop({"judgments_to_review.csv": "query_id,query,doc_id,title,relevance\n"}).judgments) == 4
