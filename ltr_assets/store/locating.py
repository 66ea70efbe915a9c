"""Where the model that a server should rank with lies right now."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ltr_assets.errors import InputError
from ltr_assets.files import written_aside
from ltr_assets.store.datasets import Dataset, find_dataset
from ltr_assets.store.live import bundle_folder, find_bundle, read_models
from ltr_assets.store.versions import is_kept

DOWNLOADED = "downloaded-model.json"
"""A file of this name holds a `Location`. The process that follows MLflow's registry tells the workers through it."""


@dataclass(frozen=True)
class Location:
    """A bundle on its own has no `dataset`. `problem` says why this may not be the model that should be served."""

    bundle: Path
    version: int | None = None
    dataset: Dataset | None = None
    problem: str | None = None

    def save(self, path: Path) -> None:
        with written_aside(path) as partial:
            partial.write_bytes(_AS_JSON.dump_json(self))


_AS_JSON = TypeAdapter(Location)


def locate(reference: str) -> Location:
    """The live model of a data set, a bundle's folder, or the model that was last downloaded."""
    if Path(reference).name == DOWNLOADED:
        return _AS_JSON.validate_json(Path(reference).read_bytes())
    if folder := bundle_folder(reference):
        return Location(folder)
    dataset = find_dataset(reference)
    number, bundle = read_models(dataset).live, find_bundle(reference)
    was_promoted_meanwhile = read_models(dataset).live != number
    return locate(reference) if was_promoted_meanwhile else Location(bundle, number, dataset)


def locate_version(reference: str, number: int) -> Location:
    """One of the versions that `ltr models` lists."""
    if (live := locate(reference)).version == number:
        return live
    if not (dataset := live.dataset):
        raise InputError(f"Version {number} needs a data set. Serve one, or give a bundle's folder or models:/NAME/N.")
    version = read_models(dataset).version(number)
    if version is None or not is_kept(dataset, version):
        raise InputError(f"{dataset.name!r} has no version {number}, or it was pruned. `ltr models` lists them.")
    return Location(dataset.state / version.served_bundle, number, dataset)
