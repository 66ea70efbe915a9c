"""The schedule and the webhook. A copy is kept, so that both still work when `ltr.toml` is broken."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ltr_assets.config import SETTINGS_FILE
from ltr_assets.config.operations import RetrainingSettings
from ltr_assets.errors import LtrError
from ltr_assets.files import read_json, written_aside
from ltr_assets.store.datasets import Dataset

_LAST_GOOD = "retraining.json"
_UNREADABLE = (ValueError, OSError, RecursionError, LtrError)


def retraining_settings(dataset: Dataset) -> RetrainingSettings:
    """The `[retraining]` table of `ltr.toml`, or the last run's copy if the file cannot be read. Never raises."""
    with suppress(*_UNREADABLE):
        return _as_written(dataset)
    with suppress(*_UNREADABLE):
        return RetrainingSettings.model_validate(read_json(dataset.state / _LAST_GOOD))
    return RetrainingSettings()


def remember_retraining(dataset: Dataset) -> None:
    with suppress(*_UNREADABLE), written_aside(dataset.state / _LAST_GOOD) as partial:
        partial.touch(0o600)  # it may hold the webhook
        partial.write_text(_as_written(dataset).model_dump_json(exclude_unset=True), encoding="utf-8")


def webhook_of(dataset: Dataset, overrides: Mapping[str, Any] | None = None) -> str | None:
    table = (overrides or {}).get("retraining")
    if isinstance(table, Mapping) and isinstance(table.get("webhook"), str):
        return table["webhook"]
    return retraining_settings(dataset).webhook or os.environ.get("LTR_WEBHOOK")


def _as_written(dataset: Dataset) -> RetrainingSettings:
    path = dataset.settings_folder / SETTINGS_FILE
    if dataset.source.exists() and not path.exists():
        return RetrainingSettings()
    return RetrainingSettings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("retraining", {}))
