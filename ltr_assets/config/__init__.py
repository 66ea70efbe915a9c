"""The one schema of settings, filled from `ltr.toml`, the command line or Dagster's Launchpad."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from ltr_assets.config.data import DataSettings, SplitSettings, SyntheticSettings
from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.config.model import ModelSettings
from ltr_assets.config.operations import ClusterSettings, RetrainingSettings
from ltr_assets.config.ranking import (
    BaselineSettings,
    FeatureSettings,
    GateSettings,
    LabelSettings,
    RetrievalSettings,
    TextSettings,
)
from ltr_assets.config.section import Section
from ltr_assets.errors import InputError, suggest

SETTINGS_FILE = "ltr.toml"


class Settings(Section):
    """Everything that a run can be told."""

    name: str | None = Field(None, pattern=r"^\w[\w .-]{0,99}$")
    """The data set's name; by default its folder's."""
    recipe: Literal["auto", "thorough", "classic"] = "auto"
    """`thorough` adds a second encoder and a cross-encoder. `classic` is four signals under fixed parameters."""
    baseline_only: bool = False
    """Make the hybrid live from the documents alone, with no labels and no training. It replaces no learned model."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seed of training and of the bootstrap."""
    folds: int | None = Field(None, ge=2, le=20)
    """Also cross-validate, with this many folds of the training and validation queries."""
    data: DataSettings = DataSettings()
    synthetic: SyntheticSettings = SyntheticSettings()
    split: SplitSettings = SplitSettings()
    labels: LabelSettings = LabelSettings()
    text: TextSettings = TextSettings()
    encoder: EncoderSettings = EncoderSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    features: FeatureSettings = FeatureSettings()
    baseline: BaselineSettings = BaselineSettings()
    model: ModelSettings = ModelSettings()
    gate: GateSettings = GateSettings()
    retraining: RetrainingSettings = RetrainingSettings()
    cluster: ClusterSettings = ClusterSettings()

    def updated(self, overrides: Mapping[str, Any], *, origin: str = "settings") -> "Settings":
        """These settings with nested `overrides` on top; `origin` says in an error where those came from."""
        try:
            return Settings.model_validate(merged(self.model_dump(exclude_unset=True), overrides))
        except ValidationError as error:
            raise InputError("\n".join(f"{origin}: {_explain(problem)}" for problem in error.errors())) from None


def load_settings(folder: Path, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The settings of the data set in `folder`."""
    path = folder / SETTINGS_FILE
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}. Correct it to valid TOML in UTF-8; text needs quotes.") from None
    return Settings().updated(written, origin=str(path)).updated(overrides or {}, origin="this run's settings")


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result


def setting_names(section: type[Section] = Settings, prefix: str = "") -> list[str]:
    """The dotted name of every table and setting."""
    names = []
    for name, field in section.model_fields.items():
        names.append(prefix + name)
        if isinstance(field.default, Section):
            names += setting_names(type(field.default), f"{prefix}{name}.")
    return names


def _explain(problem: Mapping[str, Any]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"{name} = {problem['input']!r} is not accepted. {problem['msg'].removeprefix('Value error, ')}."
    # A right name in the wrong table is the nearest of all.
    misplaced = [known for known in setting_names() if known.endswith(f".{problem['loc'][-1]}")]
    hint = f"Did you mean {misplaced[0]!r}?" if misplaced else suggest(name, setting_names())
    return f"unknown setting {name!r}. {hint}"
