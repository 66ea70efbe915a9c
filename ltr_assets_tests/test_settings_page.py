import runpy
from pathlib import Path

from ltr_assets.config import setting_names

DOCS = Path(__file__).parents[1] / "docs"


def test_the_settings_page_is_current_and_complete():
    page = runpy.run_path(str(DOCS / "write_settings.py"))["settings_page"]()
    assert (DOCS / "settings.md").read_text(encoding="utf-8") == page, "Run `make docs`."
    assert page.count("\n| `") + page.count("\n## `[") == len(setting_names())
