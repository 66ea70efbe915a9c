"""The tags by which Dagster knows an asset's version and what it was made from, and so whether it is unsynced."""

from collections.abc import Mapping

import dagster as dg

DATA_VERSION, CODE_VERSION = "dagster/data_version", "dagster/code_version"
_INPUT_VERSION, _INPUT_EVENT = "dagster/input_data_version", "dagster/input_event_pointer"
_NEVER_SEEN, _NO_EVENT = "INITIAL", "NULL"


def latest_event(instance: dg.DagsterInstance, key: dg.AssetKey) -> dg.EventLogRecord | None:
    """An asset's last materialization, or else its last observation."""
    records = instance.fetch_materializations(key, limit=1).records or instance.fetch_observations(key, limit=1).records
    return records[0] if records else None


def tags_of(record: dg.EventLogRecord | None) -> dict[str, str]:
    event = record and (record.asset_materialization or record.asset_observation)
    return dict(event.tags or {}) if event else {}


def input_tags(instance: dg.DagsterInstance, used: Mapping[dg.AssetKey, str | None]) -> dict[str, str]:
    """Tags for the version of each parent that was used. None stands for the version that Dagster has last seen."""
    tags = {}
    for key, version in used.items():
        record = latest_event(instance, key)
        latest = tags_of(record).get(DATA_VERSION, _NEVER_SEEN)
        is_that_event = record is not None and version in (None, latest)
        tags[f"{_INPUT_EVENT}/{key.to_user_string()}"] = str(
            record.storage_id if record and is_that_event else _NO_EVENT
        )
        tags[input_tag(key)] = version or latest
    return tags


def version_tags(used: Mapping[dg.AssetKey, str | None]) -> dict[str, str]:
    """As `input_tags` for a step's own asset, where Dagster adds the rest. This asks the instance nothing."""
    return {input_tag(key): version for key, version in used.items() if version}


def input_tag(key: dg.AssetKey) -> str:
    return f"{_INPUT_VERSION}/{key.to_user_string()}"


def says_the_same(shown: Mapping[str, str], tags: Mapping[str, str]) -> bool:
    """Whether an event already has these versions. Which events the inputs were does not matter."""
    return all(shown.get(name) == value for name, value in tags.items() if not name.startswith(_INPUT_EVENT))
