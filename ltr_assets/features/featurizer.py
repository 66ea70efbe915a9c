"""The one function that builds features, for training and for serving."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.config.recipes import CROSS_ENCODER, SECOND_ENCODER
from ltr_assets.errors import BundleError, InputError, suggest
from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import classic, text_scores
from ltr_assets.features.clicks import clicks
from ltr_assets.features.columns import columns, table
from ltr_assets.features.context import ContextFeatures, compared
from ltr_assets.features.cross_encoder import CrossEncoderFeatures
from ltr_assets.features.custom import CustomFeatures, copy_functions
from ltr_assets.features.family import Family, Features
from ltr_assets.features.feedback import feedback
from ltr_assets.features.freshness import freshness
from ltr_assets.features.ids import ids
from ltr_assets.features.lexical import lexical
from ltr_assets.features.memory import memory
from ltr_assets.features.relative import relative
from ltr_assets.features.scaled import scaled_scores
from ltr_assets.features.second_encoder import SecondEncoderFeatures
from ltr_assets.features.titles import titles
from ltr_assets.files import read_json, write_json

FAMILIES: dict[str, Family] = {
    family.__name__: family for family in (lexical, columns, freshness, feedback, titles, memory, relative)
} | {"compared": compared, "clicks": clicks, "context": ContextFeatures({}, ())}
"""The families that `features.without` can leave out, in the order in which they are built."""
BASE_FAMILIES: dict[str, Family] = {
    family.__name__: family for family in (text_scores, ids, scaled_scores, classic, table)
}
"""Every model begins with some of these."""


def chosen_families(settings: Settings) -> list[str]:
    for name in settings.features.without:
        if name not in (known := [*FAMILIES, SECOND_ENCODER, CROSS_ENCODER]):
            raise InputError(f"features.without names {name!r}, which is no family. {suggest(name, known)}")
    if settings.recipe == "classic":
        return ["classic"]
    return ["text_scores", "ids", *(name for name in FAMILIES if name not in settings.features.without)]


@dataclass(frozen=True)
class FeaturePlan:
    """Which features are built. It is saved in a folder, beside the user's functions and any further models."""

    families: list[str]
    cross_encoder_depth: int = 0
    custom: list[str] = field(default_factory=list)
    context: dict[str, list[str] | None] = field(default_factory=dict)
    counted_context: list[str] = field(default_factory=list)
    cross_encoder_characters: int = 0

    @classmethod
    def for_text(cls, settings: Settings, source: Path, folder: Path) -> Self:
        """Also copies into `folder` the functions that the settings in `source` name."""
        return cls(chosen_families(settings), custom=copy_functions(settings.features.custom, source, folder))

    def save(self, folder: Path) -> None:
        write_json(folder / "features.json", asdict(self))


class Featurizer:
    """`cache` is a folder that keeps the further models' outputs from one training run to the next."""

    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        plan = FeaturePlan(**read_json(folder / "features.json"))
        self._families = {name: (BASE_FAMILIES | FAMILIES)[name] for name in plan.families}
        if "context" in self._families:
            self._families["context"] = ContextFeatures(plan.context, plan.counted_context)
        if (folder / SECOND_ENCODER).is_dir():
            self._families[SECOND_ENCODER] = SecondEncoderFeatures(folder / SECOND_ENCODER, cache)
        if plan.custom:
            self._families["custom"] = CustomFeatures(plan.custom, folder)
        if plan.cross_encoder_depth:  # last, since its first model reads all the others
            self._families[CROSS_ENCODER] = CrossEncoderFeatures(
                folder / CROSS_ENCODER, plan.cross_encoder_depth, plan.cross_encoder_characters, cache
            )

    def matrix(self, event: RankingEvent, names: Sequence[str]) -> np.ndarray:
        """One row a candidate, and one column for each of `names`. A model need not use all that the families build."""
        if not len(event.candidates):
            return np.empty((0, len(names)), np.float32)
        features: Features = {}
        for family in self._families.values():
            features |= family(event, features)
        if lacking := [name for name in names if name not in features]:
            raise BundleError(f"This release does not build features that the model needs: {lacking}. Retrain.")
        return np.array([features[name] for name in names], np.float32).T

    def families(self, event: RankingEvent) -> dict[str, str]:
        """The family of each feature that can be built."""
        features: Features = {}
        owners: dict[str, str] = {}
        for name, family in self._families.items():
            features |= family(event, features)
            owners = dict.fromkeys(features, name) | owners
        return owners
