"""What a build gives to MLflow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ltr_assets.evaluation.comparison import paired
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.files import digest, read_json, read_json_or
from ltr_assets.learners import learner_name
from ltr_assets.metrics import JudgedRun
from ltr_assets.pipeline.data import judgments_of
from ltr_assets.pipeline.evaluation import SUMMARY, evaluation_report
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import TRAINING_CURVE, UNLEARNED_NOTE
from ltr_assets.store.fingerprints import code_fingerprint, run_fingerprint
from ltr_assets.store.standing import NO_EFFECT_ON_SCORES, changed_settings, settings_label
from ltr_assets.tracking.entries import evaluation_metrics, legal
from ltr_assets.tracking.tracker import Tracker


def log_inputs(tracker: Tracker, build: Build, overrides: Mapping[str, Any]) -> None:
    settings, files = build.settings, build.data_fingerprints
    params = settings.model_dump(exclude=NO_EFFECT_ON_SCORES)  # those also hold addresses that may be secret
    params |= {"learner": learner_name(settings), "data_fingerprint": digest(files), "code": code_fingerprint()}
    tags = {"fingerprint": run_fingerprint(build.dataset, settings, files), "learner": params["learner"]}
    tags["settings"] = settings_label(changed_settings(settings, overrides))
    if settings.synthetic.enabled:
        tags["synthetic"] = SYNTHETIC_NOTE
    if settings.baseline_only:
        tags["unlearned"] = UNLEARNED_NOTE
    tracker.log("log_inputs", params, tags, files)


def log_stage(tracker: Tracker, build: Build, stage: str) -> None:
    """Counts alone can wait for the next batch; a model or a report is sent at once."""
    folder, was_made = build.folders[stage], stage in build.made
    facts = read_json(folder.with_suffix(".json"))
    counts = {name: value for name, value in facts.items() if type(value) in (int, float) and name != "linear_trees"}
    if not was_made:
        counts |= {name: 0 for name in ("seconds", "newly_encoded") if name in counts}
    metrics = {f"seconds/{stage}": counts.pop("seconds"), f"steps/{stage}": counts}
    entries: dict[str, Any] = {"key": folder.name, "metrics": metrics}
    if stage == lambdamart_model.name:
        curves = read_json_or(folder / TRAINING_CURVE, {"curves": {}})["curves"]
        entries |= {
            "bundle": folder,
            "curves": {legal(f"curves/{name}"): curve for name, curve in curves.items()},
            "params": {"fitted": facts.get("parameters", {})},
            "tags": {"bundle_id": facts["bundle_id"], "learner": facts["learner"]},
            "trials": facts.get("trials", []) if was_made else [],
        }
    if stage == evaluation_report.name:
        entries["report"] = folder
        if "unlearned" not in (summary := read_json(folder / SUMMARY)):
            metrics |= evaluation_metrics(summary, _on_validation(build, folder))
    tracker.log_stage(stage, entries, now=stage in (lambdamart_model.name, evaluation_report.name))


def _on_validation(build: Build, evaluation: Path) -> dict[str, Any]:
    """By the gate's own NDCG, so that learners can be compared: each one's curve has a measure of its own."""
    scores = pd.read_parquet(evaluation / "validation_scores.parquet")
    judged = JudgedRun(scores, judgments_of(build, "validation"), gain=build.settings.labels.gain)
    return paired(judged.ndcg(scores["baseline"]), judged.ndcg(scores["model"]), build.settings)
