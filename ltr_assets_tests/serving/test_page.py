import json
import os

import pytest
from playwright.sync_api import expect

from ltr_assets_tests.bundles import text_model
from ltr_assets_tests.servers import ltr_serve

TOKEN = "0123456789abcdef"
PATIENCE = {"timeout": 60_000}


@pytest.fixture(scope="module")
def served():
    with ltr_serve("--dataset", text_model().folder, env=os.environ | {"LTR_SERVE_TOKEN": TOKEN}) as connection:
        yield connection


def test_a_person_compares_the_two_rankers(served, page):
    ranker, dialogs = text_model().ranker, []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    page.goto(served.url)
    page.get_by_label("Query").fill("clean a tent")
    page.keyboard.press("Enter")
    page.get_by_label("Token").fill(TOKEN)
    page.errors.clear()
    page.keyboard.press("Enter")
    explained = ranker.explain("clean a tent")
    for side, results in (("baseline", ranker.rank_baseline("clean a tent")), ("model", explained)):
        expect(page.locator(f"#{side} .score")).to_have_text([f"{r.score:.3f}" for r in results], **PATIENCE)
    page.locator("#model summary").first.click()
    expect(page.locator("#model td").first).to_be_visible()
    expect(page.locator("#model td").first).to_have_text(next(iter(explained[0].contributions)))

    page.get_by_text("Candidates, date or vector").click()
    page.locator("#more").fill(json.dumps({"candidates": ["d0400"]}))
    page.get_by_role("button").click()
    expect(page.locator("#model .title").first).to_contain_text("<script>alert(1)</script><img", **PATIENCE)
    assert (dialogs, page.errors, page.blocked) == ([], [], [])

    page.locator("#more").fill(json.dumps({"candidates": ["<b>gone</b>"]}))
    page.get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("such as '<b>gone</b>'", **PATIENCE)


def test_the_docs_work_offline(served, page):
    page.goto(f"{served.url}/docs")
    expect(page.get_by_text("Rank", exact=True)).to_be_visible(**PATIENCE)
    assert (page.errors, page.blocked) == ([], [])
