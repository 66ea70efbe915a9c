"""The stage that reads the test labels, compares, and reaches the verdict."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from ltr_assets.evaluation.comparison import (
    HEADLINE,
    UNFAMILIAR_BELOW,
    compare_rungs,
    familiarity,
    on_new_documents,
    paired,
)
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE, judge
from ltr_assets.evaluation.live_model import not_compared
from ltr_assets.features.clicks import DOCUMENT_CLICKS
from ltr_assets.files import read_json, write_json
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import corpus_of, judgments_of, query_splits, split_queries, without_text
from ltr_assets.pipeline.experiments import cross_validation
from ltr_assets.pipeline.features import feature_table, feature_tables
from ltr_assets.pipeline.indexes import language_warnings
from ltr_assets.pipeline.ladder import ladder, linear_rung
from ltr_assets.pipeline.replay import latency_ms, replay
from ltr_assets.pipeline.reporting import ReportHighlights, write_report
from ltr_assets.pipeline.retrieval import baseline_weights, signals, tuned_baseline
from ltr_assets.pipeline.safeguards import against_earlier, best_earlier, better_version, safeguards, without_copies
from ltr_assets.pipeline.shared_ranking import open_with_cache
from ltr_assets.pipeline.stage import Build, Result, Table, stage
from ltr_assets.pipeline.traffic import by_traffic
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.schema import PAIR
from ltr_assets.store.best_version import BETTER_VERSION
from ltr_assets.store.holding import HELD, REASONS, reason_to_hold
from ltr_assets.store.live import read_models
from ltr_assets.store.runs import TEST_SCORES

SUMMARY = "evaluation.json"


class Evaluation(Result):
    verdict: str
    figures: dict[str, Any] = Field(repr=False)
    page: ReportHighlights = Field(repr=False)
    ladder: Table

    def shown(self) -> dict[str, Any]:
        return self.page.model_dump() | self.figures | super().shown()


def _other_live_bundle(build: Build) -> Path | None:
    """The live version's bundle as it was judged, unless it is this build's own."""
    version = read_models(build.dataset).live_version
    live = build.dataset.state / version.bundle if version else None
    return live if live and live.name != build.key(lambdamart_model) else None


def _models_to_beat(build: Build) -> list[str]:
    live, best = _other_live_bundle(build), best_earlier(build)
    return [live.name, *([best[1].name] if best else [])] if live else []


@stage(lambdamart_model, baseline_weights, ladder, cross_validation, settings=("gate",), inputs=_models_to_beat)
def evaluation_report(build: Build, folder: Path) -> Evaluation:
    """The model, as reloaded from its bundle, against the baseline on the test queries."""
    ranker, settings = open_with_cache(build.folder(lambdamart_model)), build.settings
    test, (judgments, copies) = pd.read_parquet(build.folder(ladder) / "test.parquet"), without_copies(build)
    features = feature_table(build, "test")
    test["model"] = ranker.score_rows(features)
    test["linear"] = linear_rung(build, ranker.model).predict(features[ranker.feature_names].to_numpy(np.float32))
    del features
    # Training filled the cache, so a replay through it could not differ. Nor has a server one.
    as_served = BundleRanker(ranker.bundle.folder) if ranker.bundle.has_further_model else ranker
    replay(build, as_served, test)
    summary, per_query = compare_rungs(test, judgments, settings)
    for rung in summary["ladder"].keys() & build.result(ladder).sampled_rungs:
        summary["ladder"][rung]["label"] += " (training rows capped)"
    summary["ladder"]["feature"]["label"] += f" ({build.result(ladder).best_feature})"
    summary["latency_ms"] = latency_ms(build, as_served, test)
    summary["thorough_may_help"] = not (without_text(build) or settings.recipe == "thorough")
    summary |= _about(build, ranker) | _beyond_memory(build, test, judgments, per_query)
    summary |= safeguards(build, ranker, test, judgments, per_query) | {"copies": copies}
    summary["traffic"] = by_traffic(build, per_query)
    summary["warnings"] += language_warnings(build)
    if copies["count"] and not copies["all"]:
        summary["warnings"].append(
            f"{copies['count']:,} of the test queries have the very words and grades of a training or validation "
            "query. The model remembers those, so they are left out of every figure."
        )
    summary |= _against_earlier_models(build, ranker, per_query, summary)
    summary["verdict"] = asdict(judge(summary, settings.gate))
    summary[HELD] = reason_to_hold(summary)
    summary["held_note"] = REASONS.get(summary[HELD] or "")

    test[[*PAIR, "baseline", "model"]].to_parquet(folder / TEST_SCORES, index=False)
    _validation_scores(build, ranker).to_parquet(folder / "validation_scores.parquet", index=False)
    per_query.reset_index().to_parquet(folder / "per_query.parquet", index=False)
    write_json(folder / SUMMARY, summary)
    rungs = [
        {"ranker": rung["label"], **{n: round(v, 4) for n, v in rung["metrics"].items()}}
        for rung in summary["ladder"].values()
    ]
    page = write_report(build, ranker, summary, test, judgments, per_query, folder)
    return Evaluation(verdict=summary["verdict"]["message"], figures=figures(summary), ladder=rungs, page=page)


def evaluation_summary(build: Build) -> dict[str, Any]:
    return read_json(build.folder(evaluation_report) / SUMMARY)


def _against_earlier_models(
    build: Build, ranker: BundleRanker, per_query: pd.DataFrame, summary: dict[str, Any]
) -> dict[str, Any]:
    found = {"live": not_compared("No other model is live"), "best": not_compared("No earlier version is better")}
    if live := _other_live_bundle(build):
        found["live"] = against_earlier(build, live, ranker, per_query, summary)
        summary["warnings"] += filter(None, [found["live"]["note"]])
        if best := best_earlier(build):
            found["best"] = against_earlier(build, best[1], ranker, per_query, summary) | {"version": best[0]}
    return found | {BETTER_VERSION: better_version(found, read_models(build.dataset).live)}


def _validation_scores(build: Build, ranker: BundleRanker) -> pd.DataFrame:
    rows = signals(build, "validation")
    baseline = tuned_baseline(build).scores(rows, group_sizes(rows))
    return rows[PAIR].assign(baseline=baseline, model=ranker.score_rows(feature_table(build, "validation")))


def figures(summary: dict[str, Any]) -> dict[str, Any]:
    """The headline of an evaluation."""
    result, lookup = summary["comparison"], summary["ladder"].get("past_clicks")
    headline = {
        "test_queries": result["queries"],
        "baseline_ndcg": result["baseline"],
        "model_ndcg": result["model"],
        "gain": result["gain"],
        "gain_interval": result["gain_interval"],
        "ceiling_ndcg": summary["ceiling"],
        "candidate_recall": summary["candidate_recall"],
        **{f"{name}_gain": summary[name]["gain"] for name in ("judged_only", "weighted") if summary[name]},
        **({"past_clicks_ndcg": lookup["metrics"][HEADLINE]} if lookup else {}),
        BETTER_VERSION: summary[BETTER_VERSION],
        **({HELD: summary[HELD]} if summary[HELD] else {}),
        "encoder": summary["encoder"],
        "latency_ms": summary.get("latency_ms"),
        "cross_validation": summary["cross_validation"],
        "warnings": summary["warnings"],
    }
    return headline | {"synthetic": SYNTHETIC_NOTE} if summary["synthetic"] else headline


def _about(build: Build, ranker: BundleRanker) -> dict[str, Any]:
    baseline, corpus = tuned_baseline(build), corpus_of(build)
    return {
        "dataset": build.dataset.name,
        "synthetic": ranker.bundle.about["synthetic"],
        "bundle_id": ranker.bundle.id,
        "learner": ranker.bundle.about["learner"],
        "encoder": source_of(build).encoder_engine(),
        "gain_form": build.settings.labels.gain,
        "gate": build.settings.gate.model_dump(),
        "baseline": asdict(baseline) | {"formula": baseline.formula},
        "splits": build.result(query_splits).model_dump(exclude=set(Result.model_fields)),
        "warnings": [finding.message for finding in corpus.findings] + build.result(feature_tables).leak_warnings,
        "cross_validation": build.result(cross_validation).comparison,
        "source_notes": corpus.notes,
    }


def _beyond_memory(
    build: Build, test: pd.DataFrame, judgments: pd.DataFrame, per_query: pd.DataFrame
) -> dict[str, Any]:
    """The gain where remembered labels help least. Adds each query's `familiarity` to `per_query`."""
    history = judgments_of(build, "train", "validation")["doc_id"]
    if DOCUMENT_CLICKS in (rows := signals(build, "test")):  # a log's judgments are only a sample of its history
        history = pd.concat([history, rows["doc_id"][rows[DOCUMENT_CLICKS] > 0]])
    slices = {"new_documents": on_new_documents(test, judgments, history, build.settings), "unfamiliar_queries": None}
    if (vectors := source_of(build).query_vectors()) is not None:
        queries = split_queries(build)
        is_test = (queries["split"] == "test").to_numpy()
        per_query["familiarity"] = pd.Series(
            familiarity(vectors[is_test], vectors[~is_test]), queries["query_id"][is_test]
        )
        unlike = per_query[per_query["familiarity"] < UNFAMILIAR_BELOW]
        slices["unfamiliar_queries"] = paired(
            unlike[f"baseline_{HEADLINE}"], unlike[f"model_{HEADLINE}"], build.settings
        )
    return slices
