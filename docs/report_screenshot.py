"""Retake docs/images/report.png on the synthetic data: `python docs/report_screenshot.py`. Needs Chromium."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import ltr_assets

WIDTH = 1160

with TemporaryDirectory() as home:
    os.environ["LTR_HOME"] = home
    report = Path(ltr_assets.run()["paths"]["report"]).read_text(encoding="utf-8")

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
    page.set_content(report)
    chart = page.locator("#per-query").bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": chart["y"] + chart["height"] + 36}
    page.screenshot(path=Path(__file__).with_name("images") / "report.png", full_page=True, clip=clip)
