"""The Python interface, where a data set's name turns into a bundle's path."""

from os import PathLike
from typing import Self

from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.catalogues import find_catalogue
from ltr_assets.store.live import find_bundle


class Ranker(BundleRanker):
    """Ranks with a trained model."""

    @classmethod
    def load(cls, bundle_or_dataset_name: str | PathLike[str] | None = None) -> Self:
        """Load a bundle's folder, or the live model of a data set: by default the only one, leaving synthetic aside."""
        return cls(find_bundle(bundle_or_dataset_name), find_catalogue(bundle_or_dataset_name))
