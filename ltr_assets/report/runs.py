"""Finding earlier runs and their files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ltr_assets.errors import InputError, LtrError
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets
from ltr_assets.store.live import Models, read_models
from ltr_assets.store.runs import RunRecord, read_runs
from ltr_assets.store.standing import name_of, version_of

_FROM_THE_END = {"latest": 1, "previous": 2}
_VERSION = re.compile(r"v?(\d{1,5})")  # more digits are the start of an id
_LISTED = 10
_KEPT = "retraining.keep_builds says how many runs keep their files."


@dataclass(frozen=True)
class SavedRun:
    dataset: Dataset
    record: RunRecord
    name: str
    version: int | None

    @property
    def short_id(self) -> str:
        return self.record.run_id[:8]

    def file(self, stage: str, name: str) -> Path:
        path = self.record.folder(self.dataset, stage) / name
        if not path.is_file():
            if "unlearned" in self.record.figures:
                raise InputError(f"Run {self.short_id} was baseline-only: it has no queries or scores. Name another.")
            raise InputError(f"The files of run {self.short_id} were pruned or removed: {path} is gone. {_KEPT}")
        return path


def find_runs(references: list[str], dataset: str | None) -> list[SavedRun]:
    """Each reference is `latest`, `previous`, a version's number, a run's name in MLflow, or the start of an id.

    Without `dataset`, `latest` and `previous` refer to the data set of the run given by id, or else of the newest run.
    """
    datasets = known_datasets() if dataset is None else [find_dataset(dataset)]
    runs = [run for one in datasets for run in _runs_of(one)]
    runs.sort(key=lambda run: run.record.finished)
    if not runs:
        raise InputError("No run has reached a verdict yet. Run `ltr run DATASET` first, or set LTR_HOME.")
    found = {reference: _named(reference, runs) for reference in references if reference not in _FROM_THE_END}
    scope = next(iter(found.values()), runs[-1]).dataset
    own = [run for run in runs if run.dataset == scope]
    if "previous" in references and len(own) < 2:
        raise InputError(f"{scope.name!r} has one run only, so there is no previous one. {_KEPT}")
    return [found.get(reference) or own[-_FROM_THE_END[reference]] for reference in references]


def _runs_of(dataset: Dataset) -> Iterator[SavedRun]:
    try:
        models = read_models(dataset)
    except LtrError:  # a damaged pointer must not hide the reports
        models = Models()
    for record in read_runs(dataset):
        version = version_of(record, models)
        yield SavedRun(dataset, record, name_of(record, models), version.number if version else None)


def _named(reference: str, runs: list[SavedRun]) -> SavedRun:
    if number := _VERSION.fullmatch(reference):
        # Several runs may have given one version; the latest stands for it.
        matches = list({run.dataset: run for run in runs if run.version == int(number[1])}.values())
        problem = f"There is no version {number[1]}"
    else:
        matches = [run for run in runs if reference and _is_called(run, reference)]
        problem = f"No run is named {reference!r} or has an id that starts so"
    if len(matches) == 1:
        return matches[0]
    problem = f"{problem}, or that run was pruned. {_KEPT} Give one of these"
    if matches:
        problem = f"{len(matches)} runs match {reference!r}. Give the id, or name the data set"
    lines = [
        f"  {run.short_id}  MLflow {(run.record.mlflow_run_id or '-')[:8]}  {run.record.finished[:16]}  "
        f"{run.dataset.name}  {run.name}"
        for run in (matches or runs)[-_LISTED:]
    ]
    raise InputError("\n".join([f"{problem}:", *lines]))


def _is_called(run: SavedRun, reference: str) -> bool:
    names = (run.name, f"{run.dataset.name}-{run.short_id}")  # the second is as release 0.1.0 named runs
    return reference in names or any(
        one.startswith(reference) for one in (run.record.run_id, run.record.mlflow_run_id or "")
    )
