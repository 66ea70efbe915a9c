"""A run's steps in Dagster. A step makes whatever is missing upstream of its asset, and reports all that it used."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from ltr_assets.defs.checks import STAGE_CHECKS, Check, as_evaluation, check_result, refusal_results
from ltr_assets.defs.metadata import as_metadata
from ltr_assets.defs.names import Group, is_dataset_resource
from ltr_assets.defs.provenance import (
    CODE_VERSION,
    DATA_VERSION,
    input_tags,
    latest_event,
    says_the_same,
    tags_of,
    version_tags,
)
from ltr_assets.defs.source import Sources, look_at_sources, record_sources
from ltr_assets.errors import InputError, LtrError
from ltr_assets.pipeline.baseline_only import UnlearnedReport
from ltr_assets.pipeline.run import Run
from ltr_assets.pipeline.stage import Result, Stage
from ltr_assets.store.fingerprints import SETTINGS

Events = Iterator[dg.AssetCheckResult | dg.MaterializeResult | dg.AssetMaterialization | dg.AssetCheckEvaluation]


def parents_of(group: Group, stage: Stage) -> list[dg.AssetKey]:
    """A stage's needs, or the files if it has none; and the settings if it names any."""
    needs = [group.key(need.name) for need in stage.needs] or list(group.files)
    return [*needs, group.key(SETTINGS)] if stage.settings else needs


class Steps:
    """What a data set's resource gives to its assets."""

    def __init__(self, group: Group, run: Run, instance: dg.DagsterInstance) -> None:
        self.group, self.run, self.instance = group, run, instance
        self._reported: dict[str, str] = {}
        self._has_observed = self._has_caught_up = False

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[None]:
        run = self.run
        if context.retry_number:
            run.error = None
        try:
            _refuse_unused_settings(context)
            self._start()
            with run.step():
                try:
                    yield
                except GeneratorExit:
                    run.error = run.error or LtrError(f"Dagster gave up on {context.asset_key.path[-1]}. See its log.")
                    raise
        except LtrError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    def materialize(self, stage: Stage) -> Events:
        """The events of the step's own asset, after those of any upstream asset that Dagster shows otherwise."""
        yield from self.catch_up(stage.upstream)
        try:
            metadata = self._made(stage)
        except InputError as error:
            yield from refusal_results(stage, error)
            raise
        yield dg.MaterializeResult(
            metadata=metadata,
            data_version=dg.DataVersion(self.run.build.key(stage)),
            tags=self.inputs(parents_of(self.group, stage)),
            check_results=self._checks(stage),
        )

    def catch_up(self, stages: Iterable[Stage]) -> Events:
        """Make these stages, which may lie outside the run's selection, and report each that Dagster does not know."""
        build = self.run.build
        for stage in stages:
            if stage.name in self._reported and self._reported[stage.name] == build.key(stage):
                continue
            key = self.group.key(stage.name)
            try:
                metadata = self._made(stage)
            except InputError as error:
                yield from (as_evaluation(key, one) for one in refusal_results(stage, error))
                raise
            tags = {DATA_VERSION: build.key(stage), CODE_VERSION: stage.code_version}
            tags |= input_tags(self.instance, self._used(parents_of(self.group, stage)))
            if stage.name in build.made or not says_the_same(tags_of(latest_event(self.instance, key)), tags):
                self._has_caught_up = True
                yield dg.AssetMaterialization(key, metadata=metadata, tags=tags)
                yield from (as_evaluation(key, one) for one in self._checks(stage))

    def inputs(self, parents: Iterable[dg.AssetKey]) -> dict[str, str]:
        """What the step's own asset was made from. Dagster notes that before the step, when it may be otherwise."""
        used = self._used(parents)
        return input_tags(self.instance, used) if self._has_caught_up else version_tags(used)

    def _used(self, parents: Iterable[dg.AssetKey]) -> dict[dg.AssetKey, str | None]:
        used = {self.group.key(name): version for name, version in (self.run.sources | self._reported).items()}
        return {key: used.get(key) for key in parents}

    def links(self, **paths: Any) -> dict[str, Any]:
        links: dict[str, Any] = {name: dg.MetadataValue.path(path) for name, path in paths.items()}
        if link := self.run.tracker.link():
            links["mlflow_run"] = dg.MetadataValue.url(link["url"])
        return links

    def _start(self) -> None:
        if self._has_observed:
            return
        try:
            with self.run.step():
                record_sources(self.instance, self.group, Sources(self.run.sources))
        except InputError:
            record_sources(self.instance, self.group, look_at_sources(self.group))
            raise
        self._has_observed = True

    def _made(self, stage: Stage) -> dict[str, Any]:
        build = self.run.build
        facts = self.run.materialize(stage).shown() | {"reused": stage.name not in build.made}
        self._reported[stage.name] = build.key(stage)
        return as_metadata(facts) | self.links(path=build.folder(stage))

    def _checks(self, stage: Stage) -> list[dg.AssetCheckResult]:
        checks = STAGE_CHECKS.get(stage.name, [])
        if checks and (reason := _why_unchecked(self.run.build.result(stage))):
            return [check_result(one.name, [], is_error=False, note=f"Nothing to check: {reason}.") for one in checks]
        return [self._checked(check) for check in checks]

    def _checked(self, check: Check) -> dg.AssetCheckResult:
        problems = self.run.problems(check.problems)
        if problems and check.blocking:
            self.run.error = LtrError(" ".join(problems))
        return check_result(check.name, problems, is_error=check.blocking)


def _refuse_unused_settings(context: dg.AssetExecutionContext) -> None:
    """Dagster ignores the config of a resource that the run does not need, or that does not exist."""
    job = context.job_def
    configured: Any = context.run.run_config.get("resources", {})
    for resource, given in configured.items():
        has_settings = (given or {}).get("config") not in (None, {}, {"force": False})
        is_the_users = resource in job.resource_defs and not is_dataset_resource(resource, job.resource_defs)
        if resource.startswith("ltr_") and has_settings and not is_the_users:
            used = sorted(key for key in job.required_resource_keys if is_dataset_resource(key, job.resource_defs))
            if resource not in used:
                raise InputError(
                    f"The settings under {resource} would have no effect: this run has no asset of that data set. "
                    f"Move them to {' or '.join(used)}, or remove them."
                )


def _why_unchecked(result: Result) -> str | None:
    return "an unlearned model is not measured" if isinstance(result, UnlearnedReport) else result.skipped
