"""Finding earlier runs and their files."""

from dataclasses import dataclass
from pathlib import Path

from ltr_assets.errors import InputError
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets
from ltr_assets.store.runs import RunRecord, read_runs

_FROM_THE_END = {"latest": 1, "previous": 2}
_LISTED = 10
_KEPT = "retraining.keep_builds says how many runs keep their files."


@dataclass(frozen=True)
class SavedRun:
    dataset: Dataset
    record: RunRecord

    @property
    def short_id(self) -> str:
        return self.record.run_id[:8]

    def file(self, stage: str, name: str) -> Path:
        path = self.record.folder(self.dataset, stage) / name
        if not path.is_file():
            raise InputError(f"The files of run {self.short_id} were pruned or removed: {path} is gone. {_KEPT}")
        return path


def find_runs(references: list[str], dataset: str | None) -> list[SavedRun]:
    """Each reference is `latest`, `previous`, or the start of a Dagster or MLflow run id.

    With no data set named, the two words count within that of the run given by id, or else of the latest run of all.
    """
    datasets = known_datasets() if dataset is None else [find_dataset(dataset)]
    runs = [SavedRun(one, record) for one in datasets for record in read_runs(one)]
    runs.sort(key=lambda run: run.record.finished)
    if not runs:
        raise InputError("No run has reached a verdict yet. Run `ltr run DATASET` first, or set LTR_HOME.")
    found = {reference: _by_id(reference, runs) for reference in references if reference not in _FROM_THE_END}
    scope = next(iter(found.values()), runs[-1]).dataset
    own = [run for run in runs if run.dataset == scope]
    if "previous" in references and len(own) < 2:
        raise InputError(f"{scope.name!r} has one run only, so there is no previous one. {_KEPT}")
    return [found.get(reference) or own[-_FROM_THE_END[reference]] for reference in references]


def _by_id(reference: str, runs: list[SavedRun]) -> SavedRun:
    matches = [
        run
        for run in runs
        if reference and any(text.startswith(reference) for text in (run.record.run_id, run.record.mlflow_run_id or ""))
    ]
    if len(matches) == 1:
        return matches[0]
    problem = f"No run's id starts with {reference!r}, or that run was pruned. {_KEPT} Give one of these"
    if matches:
        problem = f"{len(matches)} runs match {reference!r}. Give more of the id, or name the data set"
    lines = [
        f"  {run.short_id}  MLflow {(run.record.mlflow_run_id or '-')[:8]}  {run.record.finished[:16]}  "
        f"{run.dataset.name}  {run.record.status}"
        for run in (matches or runs)[-_LISTED:]
    ]
    raise InputError("\n".join([f"{problem}:", *lines]))
