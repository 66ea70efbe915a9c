"""Gathers what the report shows from the stages' outputs."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ltr_assets.evaluation.comparison import UNFAMILIAR_BELOW
from ltr_assets.files import read_json, write_json
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.features import feature_families, feature_table
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.bundle import TRAINING_CURVE
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.report.content import REPORT_JSON, paired_sections
from ltr_assets.report.contributions import Contributions
from ltr_assets.report.diagnosis import diagnose
from ltr_assets.report.examples import extremes
from ltr_assets.report.judging import REVIEW_FILE, review_csv
from ltr_assets.report.page import render
from ltr_assets.report.picture import PICTURE, markdown, picture
from ltr_assets.report.ranking_pair import SIDES, RankingPair
from ltr_assets.retrieval.hybrid import UNRANKED
from ltr_assets.schema import PAIR
from ltr_assets.store.runs import REPORT


class ReportHighlights(BaseModel):
    """What Dagster shows of the report."""

    headline_markdown: str
    short_of: str | None
    baseline_unjudged_at_10: float | None
    model_unjudged_at_10: float | None


def write_report(
    build: Build,
    ranker: BundleRanker,
    summary: dict[str, Any],
    test: pd.DataFrame,
    judgments: pd.DataFrame,
    per_query: pd.DataFrame,
    folder: Path,
) -> ReportHighlights:
    """Write the page into `folder`. `test` has the scores of each rung, and `judgments` say which queries count."""
    content = _content(build, ranker, summary, test, judgments, per_query)
    png = picture(content)
    write_json(folder / REPORT_JSON, content)
    (folder / REPORT).write_text(render(content), encoding="utf-8")
    (folder / REVIEW_FILE).write_bytes(review_csv(content["judging"]["pairs"]))
    (folder / PICTURE).write_bytes(png)
    return ReportHighlights(
        headline_markdown=markdown(summary, png),
        short_of=", ".join(limit["name"].lower() for limit in content["diagnosis"] if limit["short"]) or None,
        **{f"{side}_unjudged_at_10": share for side, share in content["judging"]["unjudged"].items()},
    )


def _content(
    build: Build,
    ranker: BundleRanker,
    summary: dict[str, Any],
    test: pd.DataFrame,
    judgments: pd.DataFrame,
    per_query: pd.DataFrame,
) -> dict[str, Any]:
    rows = {"baseline": test[test["baseline"] > UNRANKED], "model": test}
    runs = {side: rows[side][PAIR].assign(score=rows[side][side]) for side in SIDES}
    rankings = RankingPair(runs, judgments, corpus_of(build), build.settings)
    opened = [query_id for ids in extremes(rankings).values() for query_id in ids]
    contributions = Contributions(rankings, opened, partial(_explain, build, ranker))
    familiar = None
    if "familiarity" in per_query:
        familiar = rankings.compared(per_query.index[per_query["familiarity"] >= UNFAMILIAR_BELOW])
    return {
        "kind": "evaluation",
        "names": {"baseline": "Baseline", "model": "Model"},
        "summary": summary,
        "diagnosis": diagnose(summary),
        "familiar_queries": familiar,
        "training": read_json(ranker.bundle.folder / TRAINING_CURVE),
        "contributions": contributions.overall(feature_families(build)),
        **paired_sections(rankings, contributions.reasons),
    }


def _explain(build: Build, ranker: BundleRanker, pairs: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    table = feature_table(build, "test")
    table = table[table["query_id"].isin(pairs["query_id"].unique())]
    values = pairs.merge(table, how="left", on=PAIR)[ranker.feature_names]
    return values, ranker.model.contributions(values.to_numpy(np.float32))[:, :-1]
