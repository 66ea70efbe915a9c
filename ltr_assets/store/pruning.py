"""Deleting old builds. The caller holds the data set's run lock."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ltr_assets.files import PARTIAL_PREFIX
from ltr_assets.store.best_version import best_version
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import SERVED, Models, changing_models
from ltr_assets.store.runs import RunRecord, read_runs, record_file, run_of

_STAGE_KEY = re.compile(r"[0-9a-f]{16}")
_DAY = 24 * 3600


def prune(dataset: Dataset, keep: int) -> list[str]:
    """Keep the last `keep` runs and versions, and the live, previous and best model. Return the runs that lost one."""
    runs = read_runs(dataset)
    stages = {stage for run in runs for stage in run.folders} | {SERVED}
    # The pointer's lock stops a rollback to a version being pruned. Only the quick renames happen under it.
    with changing_models(dataset) as models:
        kept_runs, needed = _needed(runs, models, keep)
        for run in runs:
            if run not in kept_runs:
                record_file(dataset, run).unlink()
        unwanted = [
            path.rename(path.with_name(PARTIAL_PREFIX + path.name))
            for stage in stages
            for path in sorted((dataset.state / stage).glob("*"))
            if _STAGE_KEY.fullmatch(path.stem) and f"{stage}/{path.stem}" not in needed
        ]
    for path in unwanted:
        _remove(path)
    clear_partials(dataset, older_than=_DAY)
    # A version's MLflow run holds the registered model, so that copy is kept as long as the bundle is.
    registered = {version.run_id for version in models.versions if version.bundle in needed}
    gone = {run.run_id for run in runs if run not in kept_runs} | {version.run_id for version in models.versions}
    return sorted(gone - registered - {run.run_id for run in kept_runs})


def clear_partials(dataset: Dataset, older_than: float = 0) -> None:
    """Delete half-written files. Those beside the pointer must be a day old, since a rollback may be writing one."""
    for pattern, age in ((f"*/{PARTIAL_PREFIX}*", older_than), (f"{PARTIAL_PREFIX}*", _DAY)):
        for path in list(dataset.state.glob(pattern)):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime >= age:
                    _remove(path)


def _needed(runs: list[RunRecord], models: Models, keep: int) -> tuple[list[RunRecord], set[str]]:
    numbers = {models.live, models.newest, *models.earlier[-1:], *(v.number for v in models.versions[-keep:])}
    best = best_version(models)
    versions = [version for version in models.versions if version.number in numbers or version is best]
    kept = runs[-keep:] + [run for version in versions if (run := run_of(version, runs))]
    bundles = {place for version in versions for place in (version.bundle, version.served_bundle)}
    return kept, {folder for run in kept for folder in run.folders.values()} | bundles


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
