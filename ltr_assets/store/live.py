"""The one pointer that says which bundle is live, with the versions before it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import digest, read_json, write_json
from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets

POINTER = "live.json"
FORMAT = 2
SERVED = "newest_history"
"""The folder, in a data set's state, of the bundles that have newer clicks than they were judged with."""


@dataclass
class Version:
    """A model that passed the gate. `bundle` is relative to the data set's state, and so is `served`.

    `served` has the trees of `bundle` with a newer click history. It is what ranks while the version is live.
    """

    number: int
    bundle: str
    bundle_id: str
    run_id: str
    created: str
    figures: dict[str, Any]
    has_been_live: bool = True
    served: str | None = None

    @property
    def served_bundle(self) -> str:
        return self.served or self.bundle


@dataclass
class Models:
    """`earlier` lists the versions that were live before, oldest first. `newest` is the last to pass the gate."""

    live: int | None = None
    versions: list[Version] = field(default_factory=list)
    earlier: list[int] = field(default_factory=list)
    newest: int | None = None
    pinned: bool = False

    @property
    def live_version(self) -> Version | None:
        return self.version(self.live)

    @property
    def stamp(self) -> str:
        """Changes whenever the models that a new one is compared with do."""
        return digest([version.bundle for version in map(self.version, (*self.earlier, self.live)) if version])

    def version(self, number: int | None) -> Version | None:
        return next((version for version in self.versions if version.number == number), None)

    def make_live(self, number: int) -> None:
        self.earlier = [other for other in (*self.earlier, self.live) if other is not None and other != number]
        self.live = number
        if version := self.live_version:
            version.has_been_live = True


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A stored record's fields. One with no format version is from release 0.1.0, and has the fields of format 1."""
    saved = read_json(path)
    if (written := saved.pop("format", 1)) > newest:
        raise LtrError(f"{path} has format {written}, and this release reads up to {newest}. Upgrade ltr-assets.")
    return saved


def read_models(dataset: Dataset) -> Models:
    path = dataset.state / POINTER
    if not path.is_file():
        return Models()
    try:
        saved = read_versioned(path, FORMAT)
        saved["versions"] = [Version(**version) for version in saved["versions"]]
        return Models(**saved)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LtrError(f"{path} is damaged. Restore it, or delete it and retrain with `ltr run`.") from None


def write_models(dataset: Dataset, models: Models) -> None:
    write_json(dataset.state / POINTER, {"format": FORMAT, **asdict(models)})


@contextmanager
def changing_models(dataset: Dataset) -> Iterator[Models]:
    """Edit the pointer and save it. It has its own lock, so that a rollback does not wait for a training run."""
    dataset.state.mkdir(parents=True, exist_ok=True)
    with FileLock(dataset.state / "live.lock"):
        models = read_models(dataset)
        before = asdict(models)
        yield models
        if asdict(models) != before:
            write_models(dataset, models)


def live_bundle(dataset: Dataset) -> Path | None:
    version = read_models(dataset).live_version
    return dataset.state / version.served_bundle if version else None


def bundle_folder(reference: str | os.PathLike[str] | None) -> Path | None:
    """The folder, if `reference` stands for a bundle and not for a data set."""
    if reference is None:
        return None
    path = Path(reference).expanduser()
    is_dataset = any(d.name == str(reference) or d.source == path.resolve() for d in known_datasets())
    return path.resolve() if (path / MANIFEST).is_file() or (path.exists() and not is_dataset) else None


def find_bundle(reference: str | os.PathLike[str] | None) -> Path:
    """A bundle's own folder, or the live bundle of a data set."""
    if folder := bundle_folder(reference):
        return folder
    dataset = find_dataset(reference)
    if (bundle := live_bundle(dataset)) is None:
        raise InputError(f"{dataset.name!r} has no live model: no run has passed the gate. `ltr report` says why.")
    return bundle
