"""Learners, one file each, behind one interface: `train(data, settings)` gives a `Trained` model."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ltr_assets.config import Settings
from ltr_assets.errors import InputError, suggest
from ltr_assets.learners.correction import Corrected
from ltr_assets.learners.interface import Model, Rows, Trained, TrainingData
from ltr_assets.learners.network import NETWORK_FILE, Network
from ltr_assets.learners.quality import tells_apart
from ltr_assets.learners.trees import MODEL_FILE, TreeModel
from ltr_assets.learners.weighted_sum import WEIGHTS_FILE, WeightedSum
from ltr_assets.threads import lightgbm_threads

__all__ = ["LEARNERS", "Model", "Rows", "Trained", "TrainingData", "load_model", "train"]

_TREE_SETTINGS = ("learning_rate", "leaves", "min_rows_per_leaf")

LEARNERS: dict[str, tuple[str, ...]] = {
    "lambdarank": _TREE_SETTINGS,
    "classic": _TREE_SETTINGS,
    "linear": (),
    "pointwise": _TREE_SETTINGS,
    "pairwise": (),
    "listwise": _TREE_SETTINGS,
    "xgboost": ("learning_rate", "leaves"),
    "neural": ("hidden_units", "weight_decay"),
}
"""Each is a module here with a function `fit(data, settings)`; its value names the settings that a search varies."""


def learner_name(settings: Settings) -> str:
    name = settings.model.learner
    if name not in LEARNERS:
        raise InputError(f"model.learner = {name!r} is no learner. {suggest(name, LEARNERS)}")
    return "classic" if settings.recipe == "classic" and name == "lambdarank" else name


def train(data: TrainingData, settings: Settings) -> Trained:
    """Train the chosen learner. If its model ties the candidates of every query, train the linear one instead."""
    chosen = learner_name(settings)
    for name in dict.fromkeys((chosen, "linear")):
        with lightgbm_threads():
            trained = import_module(f"{__name__}.{name}").fit(data, settings)
        if tells_apart(trained.model, data.train):
            return trained if name == chosen else replace(trained, parameters={"replaced_by": name})
    constrained = settings.model.increasing or settings.model.decreasing
    raise InputError(
        "The model gives the same score to all of a query's candidates. "
        + (
            "The judgments run against model.increasing and model.decreasing: check their directions."
            if constrained
            else "Add a column or text that tells better documents from worse."
        )
    )


def load_model(folder: Path) -> Model:
    if (folder / WEIGHTS_FILE).is_file():
        return WeightedSum.load(folder)
    if not (folder / NETWORK_FILE).is_file():
        return TreeModel.load(folder)
    network = Network.load(folder)
    return Corrected(network, TreeModel.load(folder)) if (folder / MODEL_FILE).is_file() else network
