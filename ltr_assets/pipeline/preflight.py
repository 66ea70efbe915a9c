"""Mistakes in the settings that only a later stage would meet. A run looks for them before it does any work."""

from ltr_assets.config import Settings
from ltr_assets.config.references import split_reference
from ltr_assets.errors import InputError
from ltr_assets.features.featurizer import chosen_families
from ltr_assets.index.words.analyzer import stop_words_of
from ltr_assets.learners import learner_name
from ltr_assets.store.datasets import Dataset


def check_settings(dataset: Dataset, settings: Settings) -> None:
    chosen_families(settings)
    learner_name(settings)
    if settings.text.language != "auto":
        stop_words_of(settings.text.language.lower())
    for location, _ in map(split_reference, settings.features.custom):
        if location.endswith(".py") and not (path := dataset.settings_folder / location).is_file():
            raise InputError(f"features.custom names {path}, which does not exist. Correct the path.")
