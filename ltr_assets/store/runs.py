"""One record for each run that reached a verdict."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from ltr_assets.files import read_json, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import live_bundle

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
    write_json(dataset.state / "runs" / f"{record.run_id}.json", asdict(record))


def read_runs(dataset: Dataset) -> list[RunRecord]:
    """Oldest first."""
    records = [RunRecord(**read_json(path)) for path in (dataset.state / "runs").glob("[!.]*.json")]
    return sorted(records, key=lambda record: record.finished)


def standing_result(dataset: Dataset, fingerprint: str) -> RunRecord | None:
    """The latest run, if another with this fingerprint would only repeat it."""
    runs = read_runs(dataset)
    if not runs or runs[-1].fingerprint != fingerprint:
        return None
    latest = runs[-1]
    if not all(latest.folder(dataset, stage).is_dir() for stage in latest.folders):
        return None
    is_live = live_bundle(dataset) == latest.folder(dataset, "lambdamart_model")
    return latest if latest.status == "rejected" or is_live else None
