"""Settings that were given for one run, in the Launchpad or with --set, and are not in `ltr.toml`."""

from collections.abc import Mapping
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import read_models
from ltr_assets.store.runs import RunRecord, read_runs
from ltr_assets.store.standing import NO_EFFECT_ON_SCORES, dotted

OWN_SETTINGS = "own_settings"


def live_by_own_settings(dataset: Dataset, sources: Mapping[str, str] | None = None) -> RunRecord | None:
    """The last run that made the live model, if it had settings of its own and read these `sources`, or any."""
    live = read_models(dataset).live_version
    runs = [run for run in read_runs(dataset) if live and run.figures.get("version") == live.number]
    return runs[-1] if runs and runs[-1].figures.get(OWN_SETTINGS) and sources in (None, runs[-1].sources) else None


def with_own_settings(figures: dict[str, Any], dataset: Dataset, written: Settings, chosen: Settings) -> dict[str, Any]:
    """A run's figures with its own settings, and a warning if it goes without those that the live model had."""
    own, run = _own_settings(written, chosen), live_by_own_settings(dataset)
    stated = {*own, *_own_settings(Settings(), written), "baseline_only"}  # the run after it is meant to learn
    warnings = list(figures["warnings"])
    if run and (lost := [name for name in run.figures[OWN_SETTINGS] if name not in stated]):
        warnings.append(
            f"Version {run.figures['version']} had settings for its run alone, which this run did not have: "
            f"{', '.join(lost)}. Write them into ltr.toml to keep them."
        )
    return figures | {OWN_SETTINGS: own, "warnings": warnings}


def _own_settings(written: Settings, chosen: Settings) -> list[str]:
    before, after = (dotted(one.model_dump(exclude=NO_EFFECT_ON_SCORES)) for one in (written, chosen))
    return [name for name in after if after[name] != before[name]]
