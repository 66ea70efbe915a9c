"""The stage that reads the test labels, compares, and reaches the verdict."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.evaluation.champion import challenge, not_compared
from ltr_assets.evaluation.comparison import (
    HEADLINE,
    UNFAMILIAR_BELOW,
    compare_rungs,
    familiarity,
    on_new_documents,
    paired,
)
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE, judge
from ltr_assets.evaluation.overlap import copy_warnings
from ltr_assets.files import read_json, write_json
from ltr_assets.pipeline.data import has_text, judgments_of, query_splits, split_queries
from ltr_assets.pipeline.experiments import cross_validation
from ltr_assets.pipeline.features import feature_table, feature_tables
from ltr_assets.pipeline.indexes import embeddings, language_warnings, needs_encoder, query_vectors
from ltr_assets.pipeline.ladder import ladder, linear_rung
from ltr_assets.pipeline.replay import replay
from ltr_assets.pipeline.reporting import write_report
from ltr_assets.pipeline.retrieval import baseline_weights, signals, tuned_baseline
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.retrieval.hybrid import group_sizes
from ltr_assets.schema import PAIR
from ltr_assets.store.live import live_bundle
from ltr_assets.store.runs import TEST_SCORES

SUMMARY = "evaluation.json"


def _rival(build: Build) -> Path | None:
    """The live bundle, unless it is this build's own."""
    live = live_bundle(build.dataset)
    return live if live and live.name != build.key(lambdamart_model) else None


def _inputs(build: Build) -> object:
    rival = _rival(build)
    return build.key(lambdamart_model), build.key(ladder), build.key(cross_validation), rival and rival.name


@stage(lambdamart_model, baseline_weights, ladder, cross_validation, settings=("gate",), inputs=_inputs)
def evaluation_report(build: Build, folder: Path) -> Facts:
    """The model, as reloaded from its bundle, against the baseline on the test queries."""
    ranker, settings = BundleRanker(build.folder(lambdamart_model)), build.settings
    test, judgments = pd.read_parquet(build.folder(ladder) / "test.parquet"), judgments_of(build, "test")
    features = feature_table(build, "test")
    test["model"] = ranker.score_rows(features)
    test["linear"] = linear_rung(build, ranker.model).predict(features[ranker.feature_names].to_numpy(np.float32))
    del features
    replay(build, ranker, test)
    summary, per_query = compare_rungs(test, judgments, settings)
    for rung in summary["ladder"].keys() & build.facts(ladder)["sampled"]:
        summary["ladder"][rung]["label"] += " (training rows capped)"
    summary |= _about(build, ranker) | _beyond_memory(build, test, judgments, per_query)
    summary["warnings"] += copy_warnings(split_queries(build), build.corpus.judgments) + language_warnings(build)
    if rival := _rival(build):
        vectors = query_vectors(build) if needs_encoder(build) else None
        summary["champion"] = challenge(
            rival, ranker.bundle, build.corpus, vectors, test, per_query[f"model_{HEADLINE}"], settings
        )
        summary["warnings"] += filter(None, [summary["champion"]["note"]])
    else:
        summary["champion"] = not_compared("No other model is live")
    summary["verdict"] = asdict(judge(summary, settings.gate))

    test[[*PAIR, "baseline", "model"]].to_parquet(folder / TEST_SCORES, index=False)
    _validation_scores(build, ranker).to_parquet(folder / "validation_scores.parquet", index=False)
    per_query.reset_index().to_parquet(folder / "per_query.parquet", index=False)
    write_json(folder / SUMMARY, summary)
    rungs = [
        {"ranker": rung["label"], **{n: round(v, 4) for n, v in rung["metrics"].items()}}
        for rung in summary["ladder"].values()
    ]
    facts = {"verdict": summary["verdict"]["message"], **figures(summary), "ladder": rungs}
    return write_report(build, ranker, summary, test, per_query, folder) | facts


def evaluation_summary(build: Build) -> dict[str, Any]:
    return read_json(build.folder(evaluation_report) / SUMMARY)


def _validation_scores(build: Build, ranker: BundleRanker) -> pd.DataFrame:
    rows = signals(build, "validation")
    baseline = tuned_baseline(build).scores(rows, group_sizes(rows))
    return rows[PAIR].assign(baseline=baseline, model=ranker.score_rows(feature_table(build, "validation")))


def figures(summary: dict[str, Any]) -> dict[str, Any]:
    """The headline of an evaluation."""
    result = summary["comparison"]
    headline = {
        "test_queries": result["queries"],
        "baseline_ndcg": result["baseline"],
        "model_ndcg": result["model"],
        "gain": result["gain"],
        "gain_interval": result["gain_interval"],
        "ceiling_ndcg": summary["ceiling"],
        "candidate_recall": summary["candidate_recall"],
        "encoder": summary["encoder"],
        "cross_validation": summary["cross_validation"],
        "warnings": summary["warnings"],
    }
    return headline | {"synthetic": SYNTHETIC_NOTE} if summary["synthetic"] else headline


def _about(build: Build, ranker: BundleRanker) -> dict[str, Any]:
    baseline, corpus = tuned_baseline(build), build.corpus
    return {
        "dataset": build.dataset.name,
        "synthetic": ranker.bundle.about["synthetic"],
        "bundle_id": ranker.bundle.id,
        "learner": ranker.bundle.about["learner"],
        "encoder": build.facts(embeddings).get("engine"),
        "gain_form": build.settings.labels.gain,
        "gate": build.settings.gate.model_dump(),
        "baseline": asdict(baseline) | {"formula": baseline.formula},
        "splits": {name: value for name, value in build.facts(query_splits).items() if name != "seconds"},
        "warnings": [finding.message for finding in corpus.findings] + build.facts(feature_tables)["_warnings"],
        "cross_validation": build.facts(cross_validation)["result"],
        "source_notes": corpus.notes,
    }


def _beyond_memory(
    build: Build, test: pd.DataFrame, judgments: pd.DataFrame, per_query: pd.DataFrame
) -> dict[str, Any]:
    """The gain where remembered labels help least. Adds each query's `familiarity` to `per_query`."""
    history = judgments_of(build, "train", "validation")["doc_id"]
    slices = {"new_documents": on_new_documents(test, judgments, history, build.settings), "unfamiliar_queries": None}
    if has_text(build):
        queries, vectors = split_queries(build), query_vectors(build)
        is_test = (queries["split"] == "test").to_numpy()
        per_query["familiarity"] = pd.Series(
            familiarity(vectors[is_test], vectors[~is_test]), queries["query_id"][is_test]
        )
        unlike = per_query[per_query["familiarity"] < UNFAMILIAR_BELOW]
        slices["unfamiliar_queries"] = paired(
            unlike[f"baseline_{HEADLINE}"], unlike[f"model_{HEADLINE}"], build.settings
        )
    return slices
