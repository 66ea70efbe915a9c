"""Judgments as judging tools and test collections write them."""

import json

import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets_tests.sources.conftest import SHOP, messages, rows

DOCUMENTS = {"documents.csv": SHOP["documents.csv"]}
DETAILED = "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating,overview\r\n"


@pytest.mark.parametrize("raters", ["Rater One,Rater Two", "Ann Lee,Bo Chen", "rating_1,rating_2"])
def test_raters_columns_are_averaged(files, raters):
    table = f"query,docid,{raters}\nsofa,d1,3,2\nsofa,d2,0,0\nlamp,d2,,2\nlamp,d3,1,0\nlamp,d1,,\n"
    corpus = files.read(DOCUMENTS | {"judgments.csv": table})
    assert corpus.judgments["relevance"].tolist() == [2.5, 0, 2, 0.5] and "the mean of" in messages(corpus)
    lowered = files.read(DOCUMENTS | {"judgments.csv": table}, data={"grades": {"3": 2, "2": 1, "1": 0}})
    assert lowered.judgments["relevance"].tolist() == [1.5, 0, 1, 0]


def test_the_raters_final_grade_wins_and_none_is_a_feature(files):
    table = "query,docid,title,judge_a,judge_b,final_rating\nsofa,d1,red,3,1,3\nsofa,d2,blue,1,1,0\n"
    corpus = files.read({"judged.csv": table})
    assert corpus.judgments["relevance"].tolist() == [3, 0] and list(corpus.documents) == ["doc_id", "title"]


def test_columns_that_disagree_are_not_taken_for_raters(files):
    table = "query,docid,target,in_stock\nsofa,d1,2,0\nsofa,d2,0,1\nlamp,d2,1,1\nlamp,d3,0,0\n"
    assert "has no column 'relevance'" in files.refusal(DOCUMENTS | {"judgments.csv": table})


def test_quepids_detailed_export(files):
    lines = [
        'T,C,6,""star wars"",d2,1,Blue 5"" lamp,0,"soft, ""blue"""',
        'T,C,6,""star wars"",d1,2,Red sofa,3,"two\nlines"',
        'T,C,6,""star wars"",d3,3,Rug,,',
        "T,C,6,no results",
    ]
    corpus = files.read({"C_detailed.csv": DETAILED + "\r\n".join(lines) + "\r\n"})
    assert rows(corpus.candidates) == [('"star wars"', "d2", -1), ('"star wars"', "d1", -2), ('"star wars"', "d3", -3)]
    assert rows(corpus.documents)[0] == ("d2", 'Blue 5" lamp', 'soft, "blue"')
    assert corpus.judgments["relevance"].tolist() == [0, 3] and "'no results'" in messages(corpus)


@pytest.mark.parametrize("case", ["C", "Product_Search", "Top_Queries", "Events", "Search_Results"])
def test_quepids_basic_export_is_found_whatever_its_case_is_called(files, case):
    table = "query,docid,rating\nsofa,d1,1.0\nunrated,,\nolder\nlamp,d2,2.0\n"
    corpus = files.read(DOCUMENTS | {f"{case}_basic.csv": table})
    assert rows(corpus.judgments) == [("sofa", "d1", 1), ("lamp", "d2", 2)] and corpus.findings[0].count == 2


def test_a_file_that_is_cut_after_a_query_is_still_refused(files):
    assert "line 3: 1 cells" in files.refusal(DOCUMENTS | {"ratings.csv": "query,docid,rating\nsofa,d1,1\nla"})


QUERY = {"placeholders": {"$query": "sofa"}}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "ratings",
    [
        {"index": "shop", "queries": [QUERY | {"relevant_documents": {"3": ["d1"], "0.0": ["d2"]}}]},
        {
            "topics": [
                {"query_groups": [{"queries": [QUERY], "relevant_documents": {"d1": {"gain": 3}, "d2": {"gain": 0}}}]}
            ]
        },
        {"total": 2, "rows": [{"query": "sofa", "doc": "d1", "grade": 3}, {"query": "sofa", "doc": "d2", "grade": 0}]},
    ],
)
def test_ratings_inside_one_json_object(files, ratings, indent):
    corpus = files.read(DOCUMENTS | {"ratings.json": json.dumps(ratings, indent=indent)})
    assert rows(corpus.judgments) == [("sofa", "d1", 3), ("sofa", "d2", 0)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("qrels.json", '{"q1": {"d1": 2}, "q2": {"d2": 1}}'),
        ("qrels/test.tsv", "q1\td1\t2\nq2\td2\t1\n"),
        ("2019qrels-docs.txt", "q1 d1 2\nq2 d2 1\n"),
    ],
)
def test_qrels_without_a_header(files, name, content):
    assert rows(files.shop({"judgments.csv": None, name: content}).judgments) == [("q1", "d1", 2), ("q2", "d2", 1)]


def test_a_sample_of_the_queries_is_valid_with_a_count(files):
    corpus = files.shop({"judgments.csv": SHOP["judgments.csv"] + "".join(f"x{n},d1,1\n" for n in range(20))})
    assert len(corpus.judgments) == 4 and [finding.count for finding in corpus.findings] == [20]


def test_ms_marcos_document_files_keep_their_splits(files):
    qrels = {f"msmarco-doc{split}-qrels.tsv": f"q{n} 0 d1 1\n" for n, split in enumerate(["train", "dev"], 1)}
    assert files.shop({"judgments.csv": None} | qrels).queries["split"].tolist() == ["train", "validation"]


def test_sgml_queries_and_documents(files):
    record = "<DOC>\n<DOCNO> {} </DOCNO>\n\n {}\n\n</DOC>\n".format
    tables = {"topics.txt": record(1, "Which sofa is red,\n and cheap?"), "qrels.txt": "1 Q0 d1 1\n"}
    corpus = files.read(tables | {"docs.trec": record("d1", "<TEXT>Red &amp; soft</TEXT>")})
    assert rows(corpus.queries) == [("1", "Which sofa is red, and cheap?")]
    assert rows(corpus.documents) == [("d1", "Red & soft")]


def test_an_unknown_format_is_not_taken_for_csv(files):
    message = files.shop_refusal({"queries.csv": None, "topics.txt": ".I 1\n.W\nred, cheap sofa\n"})
    assert "begins with '.I 1', which is no format" in message


def graded(*grades):
    return {
        "judgments.csv": "qid,docid,grade\n"
        + "".join(f"q{1 + n // 3},d{1 + n % 3},{g}\n" for n, g in enumerate(grades))
    }


def test_a_scale_from_1_is_pointed_out_with_a_remedy_that_works(files):
    table = graded("3.0", 1, 2, 1, 3)
    assert "grades = { 1 = 0, 2 = 1, 3 = 2 }" in messages(files.shop(table))
    corpus = files.shop(table, data={"grades": {"1": 0, "2": 1, "3": 2}})
    assert corpus.judgments["relevance"].tolist() == [2, 0, 1, 0, 2] and "the grades run" not in messages(corpus)


def test_a_grade_far_above_the_scale_is_pointed_out(files):
    assert "line 4: a grade is far above the others, which end at 4: 22" in messages(
        files.shop(graded(0, 4, 22, 1, 3, 2))
    )
    assert "far above" not in messages(files.shop(graded(0, 10, 10, 1, 0, 10)))


@pytest.mark.parametrize(
    ("qrels", "ranked", "expected"),
    [
        ("q 0 12 1\n", ["12.0", "13.0"], ["'12.0'", "'12'"]),
        ("q 0 a 1\nq 0 b 1\nq 0 1 1\n", ["1", "A", "B"], ["'A'", "'a'"]),
        ("q 0 doc-12 1\n", ["12"], ["'12'", "'doc-12'"]),
        ("q 12 1 0\nq 13 1 0\n", ["1"], ["the document '1' and the grade 0", "no grade is above 0"]),
        ("".join(f"q\td{n}\t{n}\n" for n in range(1, 6)), ["d1"], ["as ranks do"]),
    ],
)
def test_evaluate_refuses_qrels_that_cannot_mean_what_they_were_read_as(files, qrels, ranked, expected):
    folder = files.write({"qrels": qrels, "run": "".join(f"q Q0 {name} 1 2 mine\n" for name in ranked)})
    error = CliRunner().invoke(ltr, ["evaluate", str(folder / "qrels"), str(folder / "run")]).exception
    assert error.exit_code == 2 and all(part in str(error) for part in expected)
