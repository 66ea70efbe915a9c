"""Running a data set's job in this process."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from filelock import FileLock

from ltr_assets.defs.assets import dataset_assets
from ltr_assets.defs.instance import dagster_home
from ltr_assets.defs.names import resource_key
from ltr_assets.defs.resource import run_resource
from ltr_assets.defs.triggers import retraining_job
from ltr_assets.errors import LtrError
from ltr_assets.pipeline.progress import Progress
from ltr_assets.pipeline.run import Run
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.runs import RunRecord


def launch(dataset: Dataset, overrides: Mapping[str, Any], *, force: bool, progress: Progress | None) -> RunRecord:
    """Materialize every asset. A rejection is a record; any other failure is raised."""
    runs: list[Run] = []

    def make_run(*arguments: Any, **options: Any) -> Run:
        runs.append(Run(*arguments, **options, progress=progress))
        return runs[-1]

    job, key = retraining_job(dataset), resource_key(dataset)
    definitions = dg.Definitions(
        dataset_assets(dataset, []), jobs=[job], resources={key: run_resource(dataset, make_run)}
    )
    settings = {name: value for name, value in overrides.items() if name != "name"}
    config = {
        "resources": {key: {"config": settings | {"force": force}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    folder = dagster_home()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "ltr.lock"):  # two processes must not create the databases at once
        instance = dg.DagsterInstance.from_config(str(folder))
        instance.get_runs_count()
    with instance:
        result = definitions.resolve_job_def(job.name).execute_in_process(config, instance, raise_on_error=False)
    if runs and runs[0].error:
        raise runs[0].error
    if not runs or not runs[0].record:
        raise LtrError(f"Dagster's run {result.run_id} ended without a verdict. Its log is in `ltr ui`.")
    return runs[0].record
