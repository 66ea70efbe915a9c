"""Where a run's model stands now, and the name that MLflow, the report and `ltr compare` give the run."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from ltr_assets.config import Settings
from ltr_assets.store.live import Models, Version
from ltr_assets.store.runs import RunRecord

Standing = Literal["promoted", "replaced", "rolled_back", "held"]
"""Live; live until a later version took over; taken back by a rollback; passed, but has never been live."""

NO_EFFECT_ON_SCORES = {"retraining", "cluster", "name"}
_LONGEST_NAME = 80


def standing(models: Models, version: Version) -> Standing:
    if version.number == models.live:
        return "promoted"
    if version.number in models.earlier:
        return "replaced"
    return "rolled_back" if version.has_been_live else "held"


def version_of(record: RunRecord, models: Models) -> Version | None:
    version = models.version(record.figures.get("version"))
    # Numbers start again when the pointer is deleted.
    return version if version and version.bundle == record.folders["lambdamart_model"] else None


def name_of(record: RunRecord, models: Models) -> str:
    if version := version_of(record, models):
        return run_name(standing(models, version), version.number, settings_label(record.settings))
    return run_name(record.status, None, settings_label(record.settings))


def run_name(outcome: str, version: int | None, label: str | None) -> str:
    """For example `promoted v3: learner=linear`."""
    return f"{outcome}{f' v{version}' if version else ''}{f': {label}' if label else ''}"


def changed_settings(settings: Settings, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ from the defaults, by dotted name. Those that tell runs apart best come first."""
    chosen, defaults = (
        dotted(one.model_dump(mode="json", exclude=NO_EFFECT_ON_SCORES)) for one in (settings, Settings())
    )
    given = dotted(overrides)
    changed = [name for name, value in chosen.items() if value != defaults.get(name)]
    changed.sort(key=lambda name: (name.startswith(("data.", "synthetic.", "gate.")), name not in given))
    return {name: chosen[name] for name in changed}


def settings_label(changed: Mapping[str, Any]) -> str:
    """Without the tables' names, since MLflow's run table shows only the start of a run's name."""
    words = [f"{name.rpartition('.')[2]}={as_text(v)}" for name, v in changed.items() if name != "synthetic.enabled"]
    label = " ".join(words) or "defaults"
    return label if len(label) <= _LONGEST_NAME else f"{label[: _LONGEST_NAME - 3]}..."


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def dotted(tables: Mapping[str, Any]) -> dict[str, Any]:
    """`{"gate": {"min_gain": 1}}` becomes `{"gate.min_gain": 1}`."""
    flat: dict[str, Any] = {}
    for table, value in tables.items():
        flat |= (
            {f"{table}.{name}": one for name, one in value.items()} if isinstance(value, Mapping) else {table: value}
        )
    return flat
