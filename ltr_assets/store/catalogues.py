"""Where the changes to each catalogue are kept."""

import os
from urllib.parse import quote

from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.datasets import Dataset, find_dataset
from ltr_assets.store.home import home, vector_cache_folder
from ltr_assets.store.live import bundle_folder


def catalogue_of(dataset: Dataset) -> CatalogueStore:
    """The store that all versions of a data set share."""
    return CatalogueStore(dataset.state / "catalogue", vector_cache_folder())


def loose_catalogue(name: str) -> CatalogueStore:
    """The store of the bundles of this name that are loaded without their data set. No run changes it."""
    return CatalogueStore(
        home() / "data" / "catalogues" / quote(name, safe="").replace(".", "%2E"), vector_cache_folder()
    )


def find_catalogue(reference: str | os.PathLike[str] | None) -> CatalogueStore:
    """The store that goes with `find_bundle(reference)`."""
    if folder := bundle_folder(reference):
        return loose_catalogue(Bundle.open(folder, verify=False).about["dataset"])
    return catalogue_of(find_dataset(reference))
