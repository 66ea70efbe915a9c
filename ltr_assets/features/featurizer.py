"""The one matrix builder."""

from pathlib import Path

import numpy as np

from ltr_assets.config import Settings
from ltr_assets.config.references import located_model
from ltr_assets.errors import InputError, suggest
from ltr_assets.features.classic import classic, text_scores
from ltr_assets.features.columns import columns
from ltr_assets.features.cross_encoder import CrossEncoderFeatures
from ltr_assets.features.custom import CustomFeatures, copy_functions
from ltr_assets.features.family import Family, Features
from ltr_assets.features.feedback import feedback
from ltr_assets.features.freshness import freshness
from ltr_assets.features.lexical import lexical
from ltr_assets.features.memory import memory
from ltr_assets.features.relative import relative
from ltr_assets.files import read_json, write_json
from ltr_assets.retrieval.candidates import Candidates

FAMILIES: dict[str, Family] = {
    family.__name__: family for family in (lexical, columns, freshness, feedback, memory, relative)
}


def chosen_families(settings: Settings) -> list[str]:
    for name in settings.features.without:
        if name not in FAMILIES:
            raise InputError(f"features.without names {name!r}, which is no family. {suggest(name, FAMILIES)}")
    return [] if settings.recipe == "classic" else [name for name in FAMILIES if name not in settings.features.without]


class Featurizer:
    def __init__(self, folder: Path) -> None:
        plan = read_json(folder / "features.json")
        self._families: dict[str, Family] = {"classic": classic} if plan["classic"] else {"text_scores": text_scores}
        self._families |= {name: FAMILIES[name] for name in plan["families"]}
        if plan["cross_encoder_depth"]:
            self._families["cross_encoder"] = CrossEncoderFeatures(
                folder / "cross_encoder", plan["cross_encoder_depth"]
            )
        if plan["custom"]:
            self._families["custom"] = CustomFeatures(plan["custom"], folder)

    @staticmethod
    def prepare(settings: Settings, source: Path, folder: Path) -> None:
        """Write into `folder` all that building features needs besides the retriever."""
        features = settings.features
        if features.cross_encoder:
            from ltr_assets.index.cross_encoder import prepare_cross_encoder

            (folder / "cross_encoder").mkdir()
            prepare_cross_encoder(located_model(features.cross_encoder, source), folder / "cross_encoder")
        plan = {
            "classic": settings.recipe == "classic",
            "families": chosen_families(settings),
            "cross_encoder_depth": features.cross_encoder_depth if features.cross_encoder else 0,
            "custom": copy_functions(features.custom, source, folder),
        }
        write_json(folder / "features.json", plan)

    def matrix(self, candidates: Candidates) -> tuple[list[str], np.ndarray]:
        """The features' names, and one row of them a candidate."""
        features: Features = {}
        for family in self._families.values():
            features |= family(candidates, features)
        return list(features), np.array(list(features.values()), np.float32).T

    def families(self, candidates: Candidates) -> dict[str, str]:
        """The family of each feature."""
        features: Features = {}
        owners: dict[str, str] = {}
        for name, family in self._families.items():
            features |= family(candidates, features)
            owners = dict.fromkeys(features, name) | owners
        return owners
