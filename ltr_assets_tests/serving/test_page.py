import json

import pytest
from playwright.sync_api import expect

from ltr_assets.serving.app import create_app
from ltr_assets.serving.guard import Tokens
from ltr_assets.serving.searcher import Searcher
from ltr_assets_tests.bundles import table_model, text_model
from ltr_assets_tests.servers import app_of, live_of, on_a_thread

TOKEN = "0123456789abcdef"


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=60_000)
    yield
    expect.set_options(timeout=None)


def shown(results):
    return [f"{result.score:.3f}".replace("-", "−") for result in results]


def test_a_person_compares_the_two_rankers(page):
    ranker, dialogs, status = text_model().ranker, [], page.get_by_role("status")
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))

    def enter(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    def compare_with(fields):
        page.locator("#more").fill(fields)
        page.get_by_role("button", name="Compare").click()

    with on_a_thread(create_app(Searcher(live_of(text_model(), version=3)), Tokens(TOKEN))) as served:
        page.goto(served.url)
        expect(status).to_contain_text("needs a token")
        enter("Token", "a-mistake")
        expect(status).to_contain_text("not this server's token")
        enter("Token", TOKEN)
        expect(page.locator("#version")).to_have_text(f"gear · version 3 · bundle {ranker.bundle.id}")
        page.errors.clear()

        held = []
        page.route("**/compare", held.append, times=1)
        enter("Query", "clean a tent")
        expect(status).to_have_text("Searching…")
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()
        expect(page.locator("#baseline .score")).to_have_text(shown(ranker.rank_baseline("clean a tent")))
        expect(page.locator("#model .score")).to_have_text(shown(ranker.rank_query("clean a tent")))
        page.locator("#model summary").first.click()
        expect(page.locator("#model details[open]")).to_contain_text("Query words in the document")
        *parts, total = page.locator("#model details[open] td.number").all_inner_texts()
        assert sum(float(part.replace("−", "-")) for part in parts) == pytest.approx(float(total), abs=0.01)

        enter("Query", "")
        expect(status).to_contain_text("Nothing matched")
        expect(page.locator("#results")).to_be_hidden()

        page.locator("#further summary").click()
        enter("Query", "kayak")
        compare_with(json.dumps({"candidates": ["d0400", "<b>gone</b>"]}))
        expect(page.locator("#model .title")).to_contain_text(["<script>alert(1)</script><img", "<b>gone</b>"])
        assert (dialogs, page.errors, page.blocked) == ([], [], [])
        compare_with("{candidates}")
        expect(status).to_contain_text("must be one JSON object")
        compare_with('{"date": "<b>soon</b>"}')
        expect(status).to_contain_text("'<b>soon</b>', which is not a date")
    compare_with("")
    expect(status).to_contain_text("The server does not answer")


def test_a_feature_table_model_on_the_page_and_in_the_docs(page):
    with on_a_thread(app_of(table_model())) as served:
        rows = served.json("/model")["example"]["candidates"]
        page.goto(served.url)
        page.get_by_role("button", name="Add a candidate").click()
        page.get_by_label("clicks of candidate 4").fill("")
        page.get_by_role("button", name="Compare").click()
        expected = table_model().ranker.rank_query("", [*rows, rows[-1] | {"doc_id": "candidate 4", "clicks": None}])
        expect(page.locator("#model .score")).to_have_text(shown(expected))

        page.goto(f"{served.url}/docs")
        page.get_by_text("Rank", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("search_id")
    assert (page.errors, page.blocked) == ([], [])
