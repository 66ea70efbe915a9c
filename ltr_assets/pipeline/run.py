"""One run of one data set: its lock, its MLflow run, its stages and its verdict."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ltr_assets.errors import LtrError
from ltr_assets.files import read_json
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary, figures
from ltr_assets.pipeline.progress import Progress
from ltr_assets.pipeline.stage import Build, Facts, Stage
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import TRAINING_CURVE, Bundle
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import run_fingerprint
from ltr_assets.store.live import Version, read_models, write_models
from ltr_assets.store.runs import RunRecord, save_run
from ltr_assets.tracking.tracker import Tracker


class Run:
    """Starts with its first step, so that a data set with no step in a Dagster run gets no lock and no MLflow run."""

    def __init__(
        self,
        dataset: Dataset,
        run_id: str,
        overrides: Mapping[str, Any],
        *,
        force: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.dataset, self.run_id = dataset, run_id
        self.error: BaseException | None = None
        self.record: RunRecord | None = None
        self._overrides, self._force, self._progress = overrides, force, progress
        self._held = ExitStack()

    @cached_property
    def tracker(self) -> Tracker:
        self._held.enter_context(self.dataset.locked())
        tracker = Tracker(self.dataset.name, self.run_id)
        self._held.callback(lambda: tracker.finish(self.error, self.record))
        return tracker

    @cached_property
    def build(self) -> Build:
        tracker = self.tracker
        self.dataset.check_name()
        settings = self.dataset.settings(self._overrides)
        if self._force:
            Build.forget(self.dataset)
        build = Build(self.dataset, settings, self._progress)
        tracker.log_inputs(settings, build.data_fingerprints)
        return build

    @contextmanager
    def step(self) -> Iterator[Build]:
        """Work inside this is counted towards the run's status."""
        try:
            yield self.build
        except BaseException as error:
            self.error = self.error or error
            raise

    def close(self) -> None:
        self._held.close()

    def materialize(self, stage: Stage) -> Facts:
        with self.step() as build:
            facts, folder = build.facts(stage), build.folder(stage)
            self.tracker.log_facts(stage.name, facts)
            if stage is raw_corpus:
                self.dataset.register()
            if stage is lambdamart_model:
                self.tracker.log_model(folder, read_json(folder / TRAINING_CURVE)["curves"])
            if stage is evaluation_report:
                self.tracker.log_evaluation(folder, evaluation_summary(build))
            return facts

    def decide(self) -> RunRecord:
        """Make the model live if the verdict, which must be about this very bundle, lets it."""
        with self.step() as build:
            summary, bundle = evaluation_summary(build), Bundle.open(build.folder(lambdamart_model))
            if summary["bundle_id"] != bundle.id:
                raise LtrError("The evaluation was made of another model than this one. Run `ltr run --force`.")
            self.dataset.register()
            record = RunRecord(
                run_id=self.run_id,
                mlflow_run_id=self.tracker.run_id,
                finished=datetime.now(UTC).isoformat(),
                fingerprint=run_fingerprint(self.dataset, build.settings, build.data_fingerprints),
                status="promoted" if summary["verdict"]["passed"] else "rejected",
                message=summary["verdict"]["message"],
                figures=figures(summary),
                folders={name: path.relative_to(self.dataset.state).as_posix() for name, path in build.folders.items()},
            )
            if record.status == "promoted":
                self._promote(bundle, record)
            save_run(self.dataset, record)
            self.record = record
            return record

    def _promote(self, bundle: Bundle, record: RunRecord) -> None:
        models, place = read_models(self.dataset), record.folders[lambdamart_model.name]
        version = next((version for version in models.versions if version.bundle == place), None)
        if version is None:
            version = Version(len(models.versions) + 1, place, bundle.id, self.run_id, record.finished, record.figures)
            models.versions.append(version)
        models.live = version.number
        write_models(self.dataset, models)
        self.tracker.make_champion(bundle.folder, version.number)
