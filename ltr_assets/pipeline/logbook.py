"""What a build gives to MLflow."""

from pathlib import Path
from typing import Any

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.files import digest, read_json
from ltr_assets.learners import learner_name
from ltr_assets.pipeline.evaluation import SUMMARY, evaluation_report
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import TRAINING_CURVE
from ltr_assets.store.fingerprints import code_fingerprint, run_fingerprint
from ltr_assets.tracking.entries import evaluation_metrics
from ltr_assets.tracking.tracker import Tracker


def log_inputs(tracker: Tracker, build: Build) -> None:
    settings, files = build.settings, build.data_fingerprints
    # Those two tables change no score, and hold addresses that may be secret.
    params = settings.model_dump(exclude={"retraining", "cluster", "name"})
    params |= {"learner": learner_name(settings), "data_fingerprint": digest(files), "code": code_fingerprint()}
    tags = {"fingerprint": run_fingerprint(build.dataset, settings, files), "learner": params["learner"]}
    if settings.synthetic.enabled:
        tags["synthetic"] = SYNTHETIC_NOTE
    tracker.log("log_inputs", params, tags, files)


def log_stage(tracker: Tracker, stage: str, folder: Path, *, was_made: bool) -> None:
    facts = read_json(folder.with_suffix(".json"))
    counts = {name: value for name, value in facts.items() if name[0] != "_" and isinstance(value, int | float)}
    if not was_made:
        counts |= {name: 0 for name in ("seconds", "encoded", "newly_encoded") if name in counts}
    entries: dict[str, Any] = {"metrics": {stage: counts}}
    if stage == lambdamart_model.name:
        entries |= {
            "bundle": folder,
            "curves": read_json(folder / TRAINING_CURVE)["curves"],
            "params": {"fitted": facts["parameters"]},
            "tags": {"bundle_id": facts["bundle_id"], "learner": facts["learner"]},
            "trials": facts.get("_trials", []) if was_made else [],
        }
    if stage == evaluation_report.name:
        entries = {"metrics": evaluation_metrics(read_json(folder / SUMMARY)), "report": folder}
        entries["metrics"][stage] = {"seconds": counts["seconds"]}
    tracker.log("log_stage", stage, folder.name, entries)
