"""A data set's names inside Dagster."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

import dagster as dg

from ltr_assets.files import digest
from ltr_assets.store.datasets import Dataset, known_datasets
from ltr_assets.store.fingerprints import FILES

PROMOTED = "promoted_model"


def dagster_name(dataset: Dataset, beside: Iterable[Dataset] = ()) -> str:
    """Dagster allows only ASCII letters, digits and _, so `my-data` is `my_data`.

    A checksum is added where letters are lost, or where that name is also another's: of this home, or of `beside`.
    """
    safe = _safe(dataset.name)
    if safe == dataset.name:
        return safe
    clashes = any(other.name != dataset.name and _safe(other.name) == safe for other in (*known_datasets(), *beside))
    return f"{safe}_{digest(dataset.name)[:4]}" if clashes or not dataset.name.isascii() else safe


@dataclass(frozen=True)
class Group:
    """A data set's group of assets. `writers` are the user's assets that write its files, and `tables` those that
    return its tables. With neither, the files are an asset that is observed.
    """

    dataset: Dataset
    name: str
    writers: tuple[dg.AssetKey, ...] = ()
    tables: Mapping[str, dg.AssetKey] = field(default_factory=dict)

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, asset])

    @property
    def files(self) -> tuple[dg.AssetKey, ...]:
        """The assets that stand for the files."""
        return self.writers or (self.key(FILES),)

    @property
    def observes_files(self) -> bool:
        return not (self.writers or self.tables)

    @property
    def resource(self) -> str:
        return f"ltr_{self.name}"

    @property
    def io_manager(self) -> str:
        return f"outputs_of_{self.name}"


def is_dataset_resource(key: str, resources: Container[str]) -> bool:
    """A resource of the user's may begin with `ltr_` too, but has no IO manager of ours beside it."""
    return key.startswith("ltr_") and f"outputs_of_{key.removeprefix('ltr_')}" in resources


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)
