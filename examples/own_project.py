"""Ranking assets inside a Dagster project of your own: `dagster dev -f examples/own_project.py`."""

from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd

from ltr_assets import Ranker, build_definitions


@dg.asset
def search_export() -> pd.DataFrame:
    """Stands for your query of the warehouse. These rows are synthetic: their gain proves only the plumbing."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["bm25", "stars", "sales", "in_stock"])
    rows["relevance"] = np.digitize(rows.sum(axis=1) + rng.normal(0, 0.5, len(rows)), [1.5, 2.5, 3.5])
    return rows.assign(query_id=rows.index // 20, doc_id=rows.index)


@dg.asset(ins={"bundle": dg.AssetIn(["shop", "promoted_model"])})
def scored_export(search_export: pd.DataFrame, bundle: Path) -> pd.DataFrame:
    """The same rows with the live model's scores."""
    return search_export.assign(score=Ranker.load(bundle).score_rows(search_export))


defs = dg.Definitions.merge(
    dg.Definitions(assets=[search_export, scored_export], jobs=[dg.define_asset_job("export_and_retrain")]),
    build_definitions({"features": search_export}, settings={"name": "shop"}),
)
