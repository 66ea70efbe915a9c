"""Retake docs/images/asset-graph.png on the synthetic data: `make screenshot`. It needs Chromium."""

import os
import tempfile
from pathlib import Path

from ltr_assets_tests.browser import open_page
from ltr_assets_tests.support import ltr
from ltr_assets_tests.ui.session import running_ui, skip_welcome

IMAGE = Path(__file__).parent / "images" / "asset-graph.png"


def take(dagster: str) -> None:
    with open_page(width=2000, height=800) as page:
        page.set_default_timeout(120_000)
        skip_welcome(page)
        page.goto(f"{dagster}/locations/ltr_assets/asset-groups/synthetic")
        page.get_by_role("button", name="Hide navigation").click()
        page.reload()  # the graph is fitted to its space once, on loading
        page.get_by_text("promoted_model").first.wait_for()
        page.wait_for_timeout(25_000)  # statuses arrive after the graph
        page.screenshot(path=IMAGE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LTR_HOME"] = home
        for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
            os.environ.pop(name, None)
        ltr("run").check_returncode()
        with running_ui() as ui:
            take(ui.dagster)
