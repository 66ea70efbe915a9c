"""One record for each run that reached a verdict."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ltr_assets.files import read_json, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import Models, Version, live_bundle, read_models

REPORT = "report.html"
TEST_SCORES = "test_scores.parquet"

Status = Literal["promoted", "rejected", "unchanged"]


@dataclass(frozen=True)
class RunRecord:
    """`run_id` is Dagster's. `folders` has each stage's output, relative to the data set's state."""

    run_id: str
    mlflow_run_id: str | None
    finished: str
    fingerprint: str
    status: Status
    message: str
    figures: dict[str, Any]
    folders: dict[str, str]

    def folder(self, dataset: Dataset, stage: str) -> Path:
        return dataset.state / self.folders[stage]

    def outcome(self, dataset: Dataset) -> dict[str, Any]:
        """What `ltr run --json` prints."""
        live, evaluation = live_bundle(dataset), self.folder(dataset, "evaluation_report")
        paths = {
            "report": str(evaluation / REPORT),
            "model": str(self.folder(dataset, "lambdamart_model")),
            "live_model": str(live) if live else None,
            "test_scores": str(evaluation / TEST_SCORES),
            "feature_tables": str(self.folder(dataset, "feature_tables")),
            "group_arrays": str(self.folder(dataset, "group_arrays")),
        }
        about = {"message": self.message, "run_id": self.run_id, "mlflow_run_id": self.mlflow_run_id}
        return {"dataset": dataset.name, "status": self.status, **self.figures, **about, "paths": paths}


def save_run(dataset: Dataset, record: RunRecord) -> None:
    write_json(record_file(dataset, record), asdict(record))


def record_file(dataset: Dataset, record: RunRecord) -> Path:
    return dataset.state / "runs" / f"{record.run_id}.json"


def read_runs(dataset: Dataset) -> list[RunRecord]:
    """Oldest first. A record goes when its files are pruned."""
    records = [RunRecord(**read_json(path)) for path in (dataset.state / "runs").glob("[!.]*.json")]
    return sorted(records, key=lambda record: record.finished)


def run_of(version: Version | None, runs: list[RunRecord]) -> RunRecord | None:
    """The run that made a version, or else the latest that arrived at its bundle."""
    alike = [run for run in runs if version and run.folders["lambdamart_model"] == version.bundle]
    return max(
        alike, key=lambda run: (version is not None and run.run_id == version.run_id, run.finished), default=None
    )


def standing_result(dataset: Dataset, fingerprint: str) -> RunRecord | None:
    """What a run with this fingerprint would come to, if that is only to repeat the latest."""
    runs, models = read_runs(dataset), read_models(dataset)
    if not runs or runs[-1].fingerprint != fingerprint:
        return None
    latest, live = runs[-1], models.live_version
    if not all(latest.folder(dataset, stage).is_dir() for stage in latest.folders):
        return None
    was_held = "held_by_pin" in latest.figures
    if latest.status == "rejected" and not was_held:
        return latest
    if live and live.bundle == latest.folders["lambdamart_model"]:
        figures = {name: value for name, value in latest.figures.items() if name != "held_by_pin"}
        message = latest.message.removesuffix(latest.figures.get("held_by_pin", "")).rstrip()
        return replace(latest, status="unchanged", figures=figures, message=message)
    if not models.pinned:
        return None
    return latest if was_held else held_by_pin(latest, models)


def held_by_pin(record: RunRecord, models: Models) -> RunRecord:
    note = f"This model passed but is not live: a rollback pinned version {models.live}. `ltr promote` lifts the pin."
    figures = record.figures | {"held_by_pin": note}
    return replace(record, status="rejected", message=f"{record.message} {note}", figures=figures)
