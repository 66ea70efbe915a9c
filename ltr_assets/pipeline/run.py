"""One run of one data set: its lock, its MLflow run, its stages and its verdict."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.errors import LtrError
from ltr_assets.pipeline import drift
from ltr_assets.pipeline.baseline_only import UnlearnedBuild
from ltr_assets.pipeline.catalogue_update import CatalogueUpdate, update_catalogue
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary, figures
from ltr_assets.pipeline.features import group_problems
from ltr_assets.pipeline.growing_logs import hold_logs_still
from ltr_assets.pipeline.head_start import HeadStart
from ltr_assets.pipeline.mlflow_entries import log_inputs, log_stage
from ltr_assets.pipeline.newest_history import renew_live_history, with_newest_history
from ltr_assets.pipeline.preflight import check_settings
from ltr_assets.pipeline.progress import Progress, Stoppable
from ltr_assets.pipeline.shared_champion import held_to_shared_champion
from ltr_assets.pipeline.stage import Build, Result, Stage
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.report.run_page import refresh_pages, with_own_page
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import run_fingerprint, source_versions
from ltr_assets.store.live import read_models
from ltr_assets.store.notices import describe
from ltr_assets.store.own_settings import with_own_settings
from ltr_assets.store.pruning import prune
from ltr_assets.store.resting import wait_until_at_rest
from ltr_assets.store.retraining import webhook_of
from ltr_assets.store.runs import RunRecord, damaged_bundle, save_run
from ltr_assets.store.standing import changed_settings
from ltr_assets.store.versions import LiveModelChanged, admit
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
        self.overrides, self._force, self._progress = overrides, force, progress
        self.sources: dict[str, str] = {}
        self.waits_for_rest = False
        self.check_stop: Callable[[], None] = lambda: None  # raises once somebody has asked the run to stop
        self._fingerprint = ""
        self._catalogue: CatalogueUpdate | None = None
        self._held, self.head_start = ExitStack(), HeadStart()
        self._has_logged_inputs = False
        self._logged: set[Path] = set()
        self._found: dict[Inspection, list[str]] = {}

    @cached_property
    def build(self) -> Build:
        self._start()
        self.dataset.check_name()
        if self.waits_for_rest:
            wait_until_at_rest(self.dataset, self.check_stop)
        settings = self.dataset.settings(self.overrides)
        check_settings(self.dataset, settings)
        if self._force:
            Build.forget(self.dataset, self.run_id)
        elif damaged := damaged_bundle(self.dataset):
            Build.forget(self.dataset, damaged)  # a bundle's files are hard links, so earlier stages share the damage
        kind = UnlearnedBuild if settings.baseline_only else Build
        build = kind(self.dataset, settings, Stoppable(self._progress or Progress(), self._raise_if_stopped))
        hold_logs_still(build, self.run_id)
        self._fingerprint = run_fingerprint(self.dataset, settings, build.data_fingerprints)
        self._written = self.dataset.settings()
        self.sources = _sources_as_written(build, self._written)
        return build

    def start_early(self) -> None:
        """Begin the work before the first step, for a run that will have every step."""
        with suppress(LtrError, OSError):  # the first step meets it again, and Dagster shows it there
            self.head_start.begin(self.build)

    @contextmanager
    def step(self) -> Iterator[Build]:
        """Work inside this is counted towards the run's status."""
        try:
            self._start()
            self.tracker.open()
            build = self.build
            if not self._has_logged_inputs:
                log_inputs(self.tracker, build, self.overrides)
                self._has_logged_inputs = True
            self.tracker.check()
            yield build
        except BaseException as error:
            self.error = self.error or error
            raise

    def problems(self, inspect: Inspection) -> list[str]:
        if inspect not in self._found:
            self._found[inspect] = inspect(self.build)
        return self._found[inspect]

    def materialize(self, stage: Stage) -> Result:
        with self.step() as build:
            try:
                self.head_start.wait_for(stage)
                result = build.result(stage)
            finally:
                self._log_stages()
            if raw_corpus.name in build.folders:
                self.dataset.register()
            return result

    def decide(self) -> RunRecord:
        """Make the model live if the verdict lets it, and record the run."""
        with self.step() as build:
            record = None
            while record is None:
                with suppress(LiveModelChanged):
                    record = self._judge(build)
            record = with_own_page(self.dataset, record, self.tracker.links_for_people())
            save_run(self.dataset, record)
            self.record = record
            with suppress(OSError):  # the verdict stands, and the next run prunes again
                self.tracker.free_models(prune(self.dataset, build.settings.retraining.keep_builds))
                refresh_pages(self.dataset)
            return record

    def _judge(self, build: Build) -> RunRecord:
        """The verdict must be about this very bundle, and about the model that is live when this one replaces it."""
        stamp = read_models(self.dataset).stamp
        build.reconsider(evaluation_report)  # `ltr promote` may have changed the model to beat
        self.materialize(evaluation_report)
        summary, bundle = evaluation_summary(build), Bundle.open(build.folder(lambdamart_model))
        if summary["bundle_id"] != bundle.id:
            raise LtrError("The evaluation was made of another model than this one. Run `ltr run --force`.")
        # A selection of assets can pass this check by.
        if bundle.is_learned and (problems := self.problems(group_problems)):
            raise LtrError(" ".join(problems))
        drifted = [warning for inspect in _DRIFT for warning in self.problems(inspect)]
        self.check_stop()
        self.tracker.check()  # no model goes live untracked
        self._catalogue = catalogue = self._catalogue or update_catalogue(build, bundle)
        self.check_stop()  # again, since that can take long
        headline = figures(summary) if bundle.is_learned else summary["figures"]
        record = RunRecord(
            run_id=self.run_id,
            mlflow_run_id=self.tracker.link()["id"],
            finished=datetime.now(UTC).isoformat(),
            fingerprint=self._fingerprint,
            status="promoted" if summary["verdict"]["passed"] else "rejected",
            message=summary["verdict"]["message"],
            figures=with_own_settings(headline, self.dataset, self._written, build.settings)
            | {"drift": [*drifted, *catalogue.warnings], "catalogue": catalogue.outcome},
            folders={name: path.relative_to(self.dataset.state).as_posix() for name, path in build.folders.items()},
            sources=self.sources,
            settings=changed_settings(build.settings, self.overrides),
            compared_with=stamp,
        )
        record = held_to_shared_champion(build, self.tracker, record, bundle)
        if record.status == "promoted":
            return admit(self.dataset, record, bundle.id, with_newest_history(build, bundle))
        return replace(record, message=f"{record.message} {renew_live_history(build, bundle)}".rstrip())

    def close(self) -> None:
        """Tell MLflow and the webhook how it ended, and let the next run in."""
        if not self.has_started:
            return
        self.has_started = False
        with self._held:
            if record := self.record:
                message = "\n".join([record.message, *(f"Drift: {warning}" for warning in record.figures["drift"])])
                report = record.report(self.dataset)
                self.tracker.finish("promoted" if record.status == "unchanged" else record.status, message, str(report))
            elif self.error:
                self.tracker.finish(*describe(self.error))
            else:
                self.tracker.finish("partial", "No verdict: promoted_model was not among the steps that ran.")

    def _start(self) -> None:
        if not self.has_started:
            self.has_started = True
            self._held.enter_context(self.dataset.locked())
        self.tracker.start()

    def _raise_if_stopped(self) -> None:
        self.head_start.raise_if_stopped()
        self.check_stop()

    def _log_stages(self) -> None:
        """All that the build has reached, since one asset makes whatever is missing upstream of it."""
        for stage, folder in list(self.build.folders.items()):
            if folder not in self._logged:
                self._logged.add(folder)
                log_stage(self.tracker, self.build, stage)


def _sources_as_written(build: Build, written: Settings) -> dict[str, str]:
    """The versions of the files and of `ltr.toml`, leaving out the settings that were given for this run alone."""
    chosen = build.settings
    if (written.data, written.synthetic) != (chosen.data, chosen.synthetic):
        with suppress(LtrError):  # without this run's settings, no table may be found
            return source_versions(build.dataset, written)
    return source_versions(build.dataset, written, build.data_fingerprints)
