"""The real Dagster and MLflow UIs, used as a person would."""

import re

import pytest
from playwright.sync_api import expect

from ltr_assets.store.datasets import open_dataset
from ltr_assets_tests.browser import answers, eventually
from ltr_assets_tests.support import ltr, synthetic_tables, write_dataset
from ltr_assets_tests.ui.session import dagster_groups, dagster_runs, running_ui, skip_welcome

SCRIPT_TITLE = "<script>alert(1)</script>"
PATIENCE_MS = 90_000


@pytest.fixture
def ui(page, tmp_path):
    """Both UIs, with a data set `shop` that arrived after they had started."""
    page.set_default_timeout(PATIENCE_MS)
    skip_welcome(page)
    tables = synthetic_tables(queries=150)
    documents = tables["documents"]
    documents.loc[documents.index[[0, -1]], "title"] = SCRIPT_TITLE  # a preview shows one end
    with running_ui(cwd=tmp_path) as process:
        open_dataset(write_dataset(tmp_path / "shop", **tables)).register()
        eventually(lambda: "shop" in dagster_groups(process.dagster))
        yield process


def shows(locator):
    expect(locator.first).to_be_visible(timeout=PATIENCE_MS)


def finished_run(ui):
    ended = eventually(lambda: [r for r in dagster_runs(ui.dagster) if r["status"] in ("SUCCESS", "FAILURE")], 600)
    assert len(ended) == 1
    return ended[0]


def follow(page, link):
    """In the same tab, where a click would open another."""
    page.goto(link.first.get_attribute("href"))


def test_materialize_shows_the_check_and_leads_to_mlflow_and_back(ui, page):
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    assert ui.dagster in ui.output()
    assert ui.mlflow in ui.output()

    page.goto(f"{ui.dagster}/locations/ltr_assets/asset-groups/shop")
    page.get_by_role("button", name="Materialize all").click()
    shows(page.get_by_text("Launched run"))
    page.goto("about:blank")  # the graph's polling would take the run's processor
    run = finished_run(ui)
    assert run["status"] == "SUCCESS"

    page.goto(f"{ui.dagster}/assets/shop/raw_corpus")
    shows(page.get_by_text(SCRIPT_TITLE))

    page.goto(f"{ui.dagster}/assets/shop/promoted_model?view=checks")
    page.get_by_text("ndcg_gain").first.click()
    shows(page.get_by_text("Passed", exact=True))
    shows(page.get_by_text(re.compile(r"a gain of \+\d")))

    follow(page, page.locator(f'a[href^="{ui.mlflow}"][href*="/runs/"]'))
    shows(page.get_by_text("Finished", exact=True))
    follow(page, page.locator(f'a[href^="{ui.dagster}/runs/"]'))
    assert page.url == f"{ui.dagster}/runs/{run['runId']}"
    shows(page.get_by_text("Success", exact=True))
    assert (dialogs, page.blocked) == ([], [])

    second = ltr("ui", "--dagster-port", ui.dagster.rpartition(":")[2], timeout=120)
    assert second.returncode == 2
    assert f"already. Open {ui.dagster}" in second.stderr

    ui.terminate()
    assert ui.wait(120) == 0
    assert not answers(f"{ui.dagster}/server_info")
    assert not answers(f"{ui.mlflow}/health")


@pytest.mark.slow
def test_a_setting_from_the_launchpad_fails_the_check_in_both_uis(ui, page):
    page.goto(f"{ui.dagster}/locations/ltr_assets/asset-groups/shop")
    page.get_by_role("button", name="Materialize all").click(modifiers=["Shift"])
    shows(page.get_by_text("No errors"))
    page.get_by_role("dialog").locator(".CodeMirror", has_text="resources").click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.insert_text("resources: {ltr_shop: {config: {gate: {min_gain: 9.0}}}}")
    page.wait_for_timeout(2000)  # the editor hands its text over after a pause in typing
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    assert finished_run(ui)["status"] == "FAILURE"

    page.goto(f"{ui.dagster}/assets/shop/promoted_model?view=checks")
    page.get_by_text("ndcg_gain").first.click()
    shows(page.get_by_text("Failed", exact=True))
    shows(page.get_by_text("900%"))
    follow(page, page.locator(f'a[href^="{ui.mlflow}"][href*="/runs/"]'))
    shows(page.get_by_text("Rejected."))
