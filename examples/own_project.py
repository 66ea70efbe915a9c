"""Ranking assets inside a Dagster project of your own: `dagster dev -f examples/own_project.py`."""

import os
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd

from ltr_assets import build_definitions

FOLDER = Path(os.environ.get("LTR_HOME", "."), "data", "exports", "shop")


@dg.asset
def search_export() -> None:
    """Stands for your query of the warehouse. These rows are synthetic: their gain proves only the plumbing."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["bm25", "stars", "sales", "in_stock"])
    rows["relevance"] = np.digitize(rows.sum(axis=1) + rng.normal(0, 0.5, len(rows)), [1.5, 2.5, 3.5])
    rows["query_id"], rows["doc_id"] = rows.index // 20, rows.index
    FOLDER.mkdir(parents=True, exist_ok=True)
    # Written aside and renamed, so that no run reads half a file.
    rows.to_parquet(FOLDER / ".features.parquet", index=False)
    (FOLDER / ".features.parquet").replace(FOLDER / "features.parquet")


defs = dg.Definitions.merge(
    dg.Definitions(assets=[search_export], jobs=[dg.define_asset_job("export_and_retrain")]),
    build_definitions(FOLDER, deps=[search_export]),
)
