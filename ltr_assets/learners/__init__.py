"""Learners, one file each, behind one interface: `train(data, settings)` gives a `Trained` model."""

from importlib import import_module
from pathlib import Path

from ltr_assets.config import Settings
from ltr_assets.errors import InputError, suggest
from ltr_assets.learners.interface import Model, Rows, Trained, TrainingData
from ltr_assets.learners.trees import TreeModel

__all__ = ["LEARNERS", "Model", "Rows", "Trained", "TrainingData", "load_model", "train"]

LEARNERS = ("lambdarank", "classic", "linear")
"""Each is a module here with a function `fit(data, settings)`."""


def learner_name(settings: Settings) -> str:
    name = settings.model.learner
    if name not in LEARNERS:
        raise InputError(f"model.learner = {name!r} is no learner. {suggest(name, LEARNERS)}")
    return "classic" if settings.recipe == "classic" and name == "lambdarank" else name


def train(data: TrainingData, settings: Settings) -> Trained:
    return import_module(f"{__name__}.{learner_name(settings)}").fit(data, settings)


def load_model(folder: Path) -> Model:
    return TreeModel.load(folder)
