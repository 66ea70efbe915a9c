import csv

import numpy as np
import pytest

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.report.content import paired_sections
from ltr_assets.report.page import render
from ltr_assets_tests.report.conftest import MARKUP, feature_rows, ranking_pair_of, report_of
from ltr_assets_tests.support import write_dataset


def visit(page, url):
    """Open the page and all its queries; at both widths it must be quiet, offline and no wider than the screen."""
    page.requested.clear()
    page.goto(url)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.errors == []
    assert page.requested == [url]
    text = page.inner_text("body")
    assert not {"nan", "nan%", "None", "inf"} & set(text.split())
    return text


@pytest.mark.parametrize("status", ["passed", "rejected"])
def test_the_verdict_comes_first_and_users_text_stays_text(page, reports, status):
    summary = reports[status].content["summary"]
    text = visit(page, reports[status].url)
    assert page.inner_text(".eyebrow .badge") == status.capitalize()
    verdict = page.inner_text("#verdict")
    for value in (summary["comparison"]["baseline"], summary["comparison"]["model"], summary["ceiling"]):
        assert f"{value:.4f}" in verdict
    assert summary["baseline"]["formula"] in verdict
    assert page.locator(".limits .short").count() == (status == "rejected")
    assert page.locator("#per-query rect").count() == summary["comparison"]["queries"]
    assert all(rung["label"] in page.inner_text("#ladder") for rung in summary["ladder"].values())
    assert summary["live"]["note"] in text
    assert "tune on validation" in text
    assert SYNTHETIC_NOTE not in text
    assert all(typed in text for typed in (MARKUP, "<b>é</b>", "<i>device", "<b>phone</b>"))
    assert page.locator("script").count() == 2
    assert page.locator("img, bdi *").count() == 0


def test_opening_finding_and_downloading(page, reports):
    report = reports["passed"]
    page.goto(report.url)
    best = report.content["examples"]["best"][0]
    titles = page.locator("#best-1 .model-top .title")
    assert not titles.first.is_visible()
    page.click("#best-1 summary")
    assert titles.all_inner_texts() == [result["title"] for result in best["top"]["model"]]

    cells = page.locator("#finder tbody td:first-child")
    page.click("#finder button:text('Change')", click_count=2)
    assert cells.first.get_attribute("title") == best["query_id"]
    page.fill("#finder input", best["query_id"].upper())
    assert cells.all_inner_texts() == [best["query"]]

    with page.expect_download() as download:
        page.click("#judging a")
    assert download.value.suggested_filename == "judgments_to_review.csv"
    assert download.value.path().read_bytes() == (report.folder / "judgments_to_review.csv").read_bytes()


def test_the_table_pages_searches_whole_texts_and_opens_any_query(page, reports, tmp_path):
    ids = [f"q{n:02}" for n in range(30)]
    rankings = ranking_pair_of(*({q: list(order) for q in ids} for order in ("ab", "ba")), {q: {"b": 2} for q in ids})
    rankings.queries["query"] = [f"{'long ' * 60}end{q}" for q in ids]
    (tmp_path / "page.html").write_text(render(reports["passed"].content | paired_sections(rankings)))
    page.goto((tmp_path / "page.html").as_uri())
    page.click("#finder button:text('Next')", click_count=2)
    assert page.inner_text("#finder output") == "25 to 30 of 30."
    page.fill("#finder input", "endq17")
    page.click("#finder td button")
    assert page.locator("#finder .opened .title").all_inner_texts() == ["a", "b", "b", "a"]
    assert page.locator("#finder .opened .grade").all_inner_texts() == ["?", "2", "2", "?"]


def test_links_and_the_pairs_to_judge_work_in_a_sandboxed_frame_like_mlflows(page, reports):
    folder = reports["passed"].folder
    page.set_content('<iframe sandbox="allow-scripts" width="1200" height="600"></iframe>')
    page.evaluate("html => document.querySelector('iframe').srcdoc = html", (folder / "report.html").read_text())
    frame = page.frame_locator("iframe")
    frame.locator("nav a[href='#judging']").click()
    assert frame.locator("#judging").evaluate("one => one.getBoundingClientRect().top") < 600
    pairs = (folder / "judgments_to_review.csv").read_text(encoding="utf-8-sig")
    assert frame.locator("#judging textarea").input_value() == pairs
    first = next(csv.DictReader(pairs.splitlines()))
    assert (first["text"], first["grade_scale"][:20]) == (MARKUP, "0 (not relevant) to ")


def test_synthetic_data_says_so_beside_the_gain(page, reports):
    visit(page, reports["synthetic"].url)
    assert all(SYNTHETIC_NOTE in page.inner_text(section) for section in ("#verdict", "#ladder", "#slices"))


def test_feature_tables_and_degenerate_runs(page, tmp_path):
    rows = feature_rows()
    is_test = rows["split"] == "test"
    cases = {
        "The baseline's column": rows.drop(columns=["bm25", "cosine"]),
        "No gain can be measured": rows.assign(relevance=rows["relevance"].where(~is_test, 0)),
        "The gate needs at least 5": rows[~is_test | (rows["query_id"] == "q039")],
    }
    for number, (expected, table) in enumerate(cases.items()):
        report = report_of(write_dataset(tmp_path / f"table{number}", features=table))
        assert expected in visit(page, report.url)


def test_cross_validation_shows_when_it_was_asked_for(page, tmp_path):
    report = report_of(write_dataset(tmp_path / "table", features=feature_rows()), folds=2, model={"learner": "neural"})
    assert f"{report.content['summary']['cross_validation']['model']:.4f} against" in visit(page, report.url)


def test_ten_thousand_long_queries_stay_under_five_megabytes(reports):
    rng, ids = np.random.default_rng(0), [f"{n:036}" for n in range(10_000)]
    docs = [f"d{n}" for n in range(12)]
    baseline, model = ({query: rng.permutation(docs).tolist() for query in ids} for _ in range(2))
    rankings = ranking_pair_of(baseline, model, {query: {"d0": 2, "d1": 1} for query in ids})
    rankings.queries["query"] = "<検索>&" * 100
    content = reports["passed"].content | paired_sections(rankings)
    assert len(content["queries"]["query_id"]) == 10_000
    assert len(render(content).encode()) < 5_000_000
