"""The graph's two sources: a data set's files and its settings. Assets show as unsynced when one of them changes."""

import warnings
from typing import Any, NamedTuple

import dagster as dg

from ltr_assets.defs.names import Group
from ltr_assets.defs.provenance import DATA_VERSION, latest_event, tags_of
from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import digest
from ltr_assets.pipeline.preflight import check_settings
from ltr_assets.store.fingerprints import FILES, SETTINGS, data_fingerprints, settings_fingerprint, source_versions
from ltr_assets.store.tables import save_tables

SETTINGS_CHECK = "settings_valid"
_DESCRIPTIONS = {
    FILES: "The data set's files. They are only ever read.",
    SETTINGS: "ltr.toml, with the feature functions and local models that it names.",
}


class Sources(NamedTuple):
    """The data version of each source that can be observed, and why no run could start, if that is so."""

    versions: dict[str, str]
    problem: str | None = None


def source_assets(group: Group) -> list[Any]:
    files = [_observed(group, FILES)] if group.observes_files else [_saved_tables(group)] if group.tables else []
    return [*files, _observed(group, SETTINGS)]


def settings_check(group: Group) -> dg.AssetChecksDefinition:
    description = "The data set's folder is there, and its ltr.toml is valid."

    @dg.asset_check(asset=group.key(SETTINGS), name=SETTINGS_CHECK, description=description)
    def settings_valid() -> dg.AssetCheckResult:
        problem = look_at_sources(group).problem
        return dg.AssetCheckResult(passed=not problem, metadata={"problem": problem} if problem else {})

    return settings_valid


def look_at_sources(group: Group) -> Sources:
    dataset = group.dataset
    if group.writers and not dataset.source.exists():  # the user's assets have not run yet
        return Sources({})
    try:
        settings = dataset.settings()
        check_settings(dataset, settings)
        if not is_dagster_cron(cron := settings.retraining.cron):
            raise InputError(f"Dagster cannot schedule retraining.cron = {cron!r}. Use plain numbers and ranges.")
        if not group.observes_files:
            return Sources({SETTINGS: settings_fingerprint(dataset, settings)})
        return Sources(source_versions(dataset, settings))
    except (LtrError, OSError) as error:
        broken = (FILES, SETTINGS) if not dataset.source.exists() else (SETTINGS,)
        return Sources(dict.fromkeys(broken, f"unusable-{digest(str(error))}"), str(error))


def is_dagster_cron(cron: str | None) -> bool:
    """The settings accept a few rare forms that Dagster does not, such as `15W`."""
    try:
        dg.ScheduleDefinition(name="probe", job_name="probe", cron_schedule=cron or "@daily")
    except dg.DagsterInvalidDefinitionError:
        return False
    return True


def record_sources(instance: dg.DagsterInstance, group: Group, sources: Sources) -> None:
    """Tell Dagster of each version that is new to it."""
    for name, version in sources.versions.items():
        key = group.key(name)
        if (name == FILES and not group.observes_files) or version == _shown_version(instance, key):
            continue
        metadata = {"problem": sources.problem} if sources.problem else {}
        instance.report_runless_asset_event(dg.AssetObservation(key, metadata=metadata, tags={DATA_VERSION: version}))
        if name == SETTINGS:
            checked = dg.AssetCheckEvaluation(key, SETTINGS_CHECK, not sources.problem, metadata)
            instance.report_runless_asset_event(checked)


def _shown_version(instance: dg.DagsterInstance, key: dg.AssetKey) -> str | None:
    return tags_of(latest_event(instance, key)).get(DATA_VERSION)


def _observed(group: Group, name: str) -> dg.SourceAsset:
    """An observable source asset: the only kind whose observed versions Dagster uses to mark assets unsynced."""

    def observe() -> dg.DataVersion:
        sources = look_at_sources(group)
        if name not in sources.versions:
            raise dg.Failure(sources.problem or f"{group.dataset.source} has not been written yet.")
        return dg.DataVersion(sources.versions[name])

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        return dg.observable_source_asset(
            key=group.key(name),
            description=_DESCRIPTIONS[name],
            group_name=group.name,
            metadata={"path": dg.MetadataValue.path(group.dataset.source)},
        )(observe)


def _saved_tables(group: Group) -> dg.AssetsDefinition:
    dataset = group.dataset

    @dg.asset(
        key=group.key(FILES),
        ins={table: dg.AssetIn(key) for table, key in group.tables.items()},
        description="The tables that the upstream assets return, saved as Parquet.",
        group_name=group.name,
    )
    def source_files(**tables: Any) -> dg.MaterializeResult:
        try:
            with dataset.locked():
                save_tables(dataset, tables)
                version = digest(data_fingerprints(dataset, dataset.settings()))
        except LtrError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        metadata = {f"{name}_rows": len(table) for name, table in tables.items()}
        return dg.MaterializeResult(
            metadata={"path": dg.MetadataValue.path(dataset.source), **metadata}, data_version=dg.DataVersion(version)
        )

    return source_files
