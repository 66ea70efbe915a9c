"""One run of one data set: its lock, its MLflow run, its stages and its verdict."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr_assets.errors import LtrError
from ltr_assets.pipeline import drift
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary, figures
from ltr_assets.pipeline.features import group_problems
from ltr_assets.pipeline.logbook import log_inputs, log_stage
from ltr_assets.pipeline.progress import Progress
from ltr_assets.pipeline.stage import Build, Facts, Stage
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.endings import describe
from ltr_assets.store.fingerprints import run_fingerprint
from ltr_assets.store.pruning import prune
from ltr_assets.store.retraining import webhook_of
from ltr_assets.store.runs import REPORT, RunRecord, save_run
from ltr_assets.store.versions import admit
from ltr_assets.tracking.tracker import Tracker

Inspection = Callable[[Build], list[str]]
_DRIFT = (drift.row_count_drift, drift.label_drift, drift.feature_drift)


class Run:
    """Starts with its first step, so that a data set with no step in a Dagster run gets no lock and no MLflow run.

    A caller that holds the data set's lock may pass a `tracker` that it has started earlier.
    """

    def __init__(
        self,
        dataset: Dataset,
        run_id: str,
        overrides: Mapping[str, Any],
        *,
        force: bool = False,
        progress: Progress | None = None,
        tracker: Tracker | None = None,
    ) -> None:
        self.dataset, self.run_id = dataset, run_id
        self.tracker = tracker or Tracker(dataset, run_id, webhook_of(dataset, overrides))
        self.has_started = tracker is not None
        self.error: BaseException | None = None
        self.record: RunRecord | None = None
        self._overrides, self._force, self._progress = overrides, force, progress
        self._held = ExitStack()
        self._logged: set[Path] = set()
        self._found: dict[Inspection, list[str]] = {}

    @cached_property
    def build(self) -> Build:
        if not self.has_started:
            self.has_started = True
            self._held.enter_context(self.dataset.locked())
        self.tracker.start()
        self.dataset.check_name()
        settings = self.dataset.settings(self._overrides)
        if self._force:
            Build.forget(self.dataset, self.run_id)
        build = Build(self.dataset, settings, self._progress)
        log_inputs(self.tracker, build)
        return build

    @contextmanager
    def step(self) -> Iterator[Build]:
        """Work inside this is counted towards the run's status."""
        try:
            build = self.build
            self.tracker.check()
            yield build
        except BaseException as error:
            self.error = self.error or error
            raise

    def problems(self, inspect: Inspection) -> list[str]:
        if inspect not in self._found:
            self._found[inspect] = inspect(self.build)
        return self._found[inspect]

    def materialize(self, stage: Stage) -> Facts:
        with self.step() as build:
            try:
                facts = build.facts(stage)
            finally:
                self._log_stages()
            if raw_corpus.name in build.folders:
                self.dataset.register()
            return facts

    def decide(self) -> RunRecord:
        """Make the model live if the verdict, which must be about this very bundle, lets it."""
        with self.step() as build:
            build.reconsider(evaluation_report)  # `ltr promote` may have changed the model to beat
            self.materialize(evaluation_report)
            summary, bundle = evaluation_summary(build), Bundle.open(build.folder(lambdamart_model))
            if summary["bundle_id"] != bundle.id:
                raise LtrError("The evaluation was made of another model than this one. Run `ltr run --force`.")
            if problems := self.problems(group_problems):  # a selection of assets can pass their check by
                raise LtrError(" ".join(problems))
            drifted = [warning for inspect in _DRIFT for warning in self.problems(inspect)]
            self.tracker.check(wait=True)  # no model goes live untracked
            record = RunRecord(
                run_id=self.run_id,
                mlflow_run_id=self.tracker.link()["id"],
                finished=datetime.now(UTC).isoformat(),
                fingerprint=run_fingerprint(self.dataset, build.settings, build.data_fingerprints),
                status="promoted" if summary["verdict"]["passed"] else "rejected",
                message=summary["verdict"]["message"],
                figures=figures(summary) | {"drift": drifted},
                folders={name: path.relative_to(self.dataset.state).as_posix() for name, path in build.folders.items()},
            )
            if record.status == "promoted":
                record = admit(self.dataset, record, bundle.id)
            save_run(self.dataset, record)
            self.record = record
            with suppress(OSError):  # the verdict stands, and the next run prunes again
                self.tracker.free_models(prune(self.dataset, build.settings.retraining.keep_builds))
            return record

    def close(self) -> None:
        """Tell MLflow and the webhook how it ended, and let the next run in."""
        if not self.has_started:
            return
        self.has_started = False
        with self._held:
            if record := self.record:
                message = "\n".join([record.message, *(f"Drift: {warning}" for warning in record.figures["drift"])])
                report = record.folder(self.dataset, evaluation_report.name) / REPORT
                self.tracker.finish("rejected" if record.status == "rejected" else "promoted", message, str(report))
            elif self.error:
                self.tracker.finish(*describe(self.error))
            else:
                self.tracker.finish("partial", "No verdict: promoted_model was not among the steps that ran.")

    def _log_stages(self) -> None:
        """All that the build has reached, since one asset makes whatever is missing upstream of it."""
        for stage, folder in self.build.folders.items():
            if folder not in self._logged:
                self._logged.add(folder)
                log_stage(self.tracker, stage, folder, was_made=stage in self.build.made)
