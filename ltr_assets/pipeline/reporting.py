"""Gathers what the report shows from the stages' outputs."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.pipeline.stage import Build, Facts
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.runs import REPORT


def write_report(
    build: Build,
    ranker: BundleRanker,
    summary: dict[str, Any],
    scores: dict[str, pd.DataFrame],
    per_query: pd.DataFrame,
    folder: Path,
) -> Facts:
    """Write the page into `folder`, and give further facts for the asset. `scores` has a table for each split."""
    ladder = pd.DataFrame({rung["label"]: rung["metrics"] for rung in summary["ladder"].values()}).T
    page = f"<!doctype html><meta charset=utf-8><p>{escape(summary['verdict']['message'])}</p>{ladder.to_html()}"
    (folder / REPORT).write_text(page, encoding="utf-8")
    return {}
