"""One record for each run that reached a verdict."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ltr_assets.errors import BundleError
from ltr_assets.files import write_json
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.holding import HELD, REASONS
from ltr_assets.store.live import Models, Version, live_bundle, read_models, read_versioned

FORMAT = 1
REPORT = "report.html"
OWN_REPORT = "reports"
TEST_SCORES = "test_scores.parquet"

Status = Literal["promoted", "rejected", "held", "unchanged"]


@dataclass(frozen=True)
class RunRecord:
    """`run_id` is Dagster's. `folders` has each stage's output, relative to the data set's state.

    `sources` has the versions of the files and of `ltr.toml`, without any settings that were given for this run alone.
    `settings` has those that differ from the defaults, and `compared_with` the live pointer's stamp at the verdict.
    """

    run_id: str
    mlflow_run_id: str | None
    finished: str
    fingerprint: str
    status: Status
    message: str
    figures: dict[str, Any]
    folders: dict[str, str]
    sources: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    compared_with: str | None = None

    def folder(self, dataset: Dataset, stage: str) -> Path:
        return dataset.state / self.folders[stage]

    def report(self, dataset: Dataset) -> Path:
        """The run's own copy of the evaluation's page, which names the run. Release 0.1.0 made no such copy."""
        return self.folder(dataset, OWN_REPORT if OWN_REPORT in self.folders else "evaluation_report") / REPORT

    def outcome(self, dataset: Dataset) -> dict[str, Any]:
        """What `ltr run --json` prints."""
        live, evaluation = live_bundle(dataset), self.folder(dataset, "evaluation_report")
        paths = {
            "report": str(self.report(dataset)),
            "model": str(self.folder(dataset, "lambdamart_model")),
            "live_model": str(live) if live else None,
            "test_scores": str(evaluation / TEST_SCORES),
            "feature_tables": str(self.folder(dataset, "feature_tables")),
            "group_arrays": str(self.folder(dataset, "group_arrays")),
        }
        about = {"message": self.message, "run_id": self.run_id, "mlflow_run_id": self.mlflow_run_id}
        return {"dataset": dataset.name, "status": self.status, **self.figures, **about, "paths": paths}


def save_run(dataset: Dataset, record: RunRecord) -> None:
    write_json(record_file(dataset, record), {"format": FORMAT, **asdict(record)})


def record_file(dataset: Dataset, record: RunRecord) -> Path:
    return dataset.state / "runs" / f"{record.run_id}.json"


def read_runs(dataset: Dataset) -> list[RunRecord]:
    """The runs that have not been pruned, oldest first."""
    records = []
    for path in (dataset.state / "runs").glob("[!.]*.json"):
        with suppress(ValueError, FileNotFoundError):  # cut short by a power cut, or pruned just now
            records.append(RunRecord(**read_versioned(path, FORMAT)))
    return sorted(records, key=lambda record: record.finished)


def run_of(version: Version | None, runs: list[RunRecord]) -> RunRecord | None:
    """The run that made a version, or else the latest run that produced the same bundle."""
    alike = [run for run in runs if version and run.folders["lambdamart_model"] == version.bundle]
    return max(
        alike, key=lambda run: (version is not None and run.run_id == version.run_id, run.finished), default=None
    )


def damaged_bundle(dataset: Dataset) -> str | None:
    """The place of the latest run's bundle or the live one, if it is there but fails its checksums."""
    latest = [run.folder(dataset, "lambdamart_model") for run in read_runs(dataset)[-1:]]
    for folder in dict.fromkeys(filter(None, (*latest, live_bundle(dataset)))):
        if folder.is_dir() and not _is_intact(folder):
            return folder.relative_to(dataset.state).as_posix()
    return None


def _is_intact(bundle: Path) -> bool:
    with suppress(BundleError):
        return bool(Bundle.open(bundle))
    return False


def standing_result(dataset: Dataset, fingerprint: str) -> RunRecord | None:
    """The latest run's result, if a run with this fingerprint would only repeat it. None means that a run is needed."""
    runs, models = read_runs(dataset), read_models(dataset)
    if not runs or runs[-1].fingerprint != fingerprint:
        return None
    latest, live = runs[-1], models.live_version
    if not all(latest.folder(dataset, stage).is_dir() for stage in latest.folders) or damaged_bundle(dataset):
        return None
    was_held = "held_by_pin" in latest.figures
    if latest.status == "rejected" and not was_held:
        # Only a run can tell whether another home's champion is still the one that held this model back.
        return latest if latest.compared_with == models.stamp and "shared_champion" not in latest.figures else None
    if live and live.bundle == latest.folders["lambdamart_model"]:
        figures = {name: value for name, value in latest.figures.items() if name not in ("held_by_pin", HELD)}
        note = latest.figures.get("held_by_pin") or REASONS.get(latest.figures.get(HELD, ""), "")
        message = latest.message.removesuffix(note).rstrip()
        return replace(latest, status="unchanged", figures=figures, message=message)
    if latest.status == "held":
        return latest if latest.compared_with == models.stamp else None
    if not models.pinned:
        return None
    return latest if was_held else held_by_pin(latest, models)


def held_by_pin(record: RunRecord, models: Models) -> RunRecord:
    note = f"This model passed but is not live: a rollback pinned version {models.live}. `ltr promote` lifts the pin."
    figures = record.figures | {"held_by_pin": note}
    return replace(record, status="rejected", message=f"{record.message} {note}", figures=figures)
