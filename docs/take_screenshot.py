"""Retake docs/images/asset-graph.png on the synthetic data: `make screenshot`. It needs Chromium."""

import os
import tempfile
from pathlib import Path

from ltr_assets_tests.browser import open_page
from ltr_assets_tests.support import ltr
from ltr_assets_tests.ui.session import running_ui, skip_welcome

IMAGE = Path(__file__).parent / "images" / "asset-graph.png"


def take(dagster: str) -> None:
    with open_page(width=1100, height=1900) as page:
        page.set_default_timeout(120_000)
        skip_welcome(page)
        # Laid out across, the graph is too wide for its text to be drawn.
        page.add_init_script("""localStorage.setItem("asset-graph-direction", '"vertical"')""")
        page.goto(f"{dagster}/locations/ltr_assets/asset-groups/synthetic")
        page.get_by_role("button", name="Hide navigation").click()
        page.get_by_text("promoted_model").first.wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(10_000)  # statuses arrive after the graph
        page.screenshot(path=IMAGE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["LTR_HOME"] = home
        for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
            os.environ.pop(name, None)
        ltr("run").check_returncode()
        with running_ui() as ui:
            take(ui.dagster)
