"""Data sets: their names, their sources and their folders of state."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ltr_assets.config import SETTINGS_FILE, Settings, load_settings
from ltr_assets.errors import InputError, suggest
from ltr_assets.files import read_json_or, write_json, written_aside
from ltr_assets.store.home import datasets_root, home, state_root

SYNTHETIC = "synthetic"
_RECORD = "dataset.json"
_SYNTHETIC_SETTINGS = """# Generated data: its gain proves only the plumbing.
[synthetic]
enabled = true
# grading = "text"  # grade by BM25 and cosine alone; expect the gate to fail
"""


@dataclass(frozen=True)
class Dataset:
    """`source` is the user's folder, or single file. It is only ever read."""

    name: str
    source: Path

    @property
    def state(self) -> Path:
        return state_root() / self.name

    @property
    def settings_folder(self) -> Path:
        return self.source.parent if self.source.is_file() else self.source

    def settings(self, overrides: Mapping[str, Any] | None = None) -> Settings:
        if not self.source.exists():
            raise InputError(f"The data set {self.name!r} was at {self.source}, which is gone. Run `ltr run NEW_PATH`.")
        return load_settings(self.settings_folder, overrides)

    def check_name(self) -> None:
        """Refuse a name that belongs to another folder, unless that folder no longer exists."""
        holder = _registered(self.state)
        if holder and holder.source != self.source and holder.source.exists():
            raise InputError(
                f"The name {self.name!r} belongs to {holder.source}. Give {self.source} another: "
                f'put name = "{self.name}-2" at the top of its {SETTINGS_FILE}, or pass --set name={self.name}-2.'
            )

    def register(self) -> None:
        """Claim the name. A source below LTR_HOME is kept as a relative path, so that the two can move together."""
        self.check_name()
        source = self.source.relative_to(home()) if self.source.is_relative_to(home()) else self.source
        if _registered(self.state) != self:
            write_json(self.state / _RECORD, {"source": str(source)})

    @contextmanager
    def locked(self, on_wait: Callable[[], None] | None = None, timeout: float = -1) -> Iterator[None]:
        """One run at a time for a data set; a second waits. The system frees the lock of a process that dies."""
        self.state.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.state / "run.lock", thread_local=False)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            if on_wait:
                on_wait()
            held = lock.acquire(timeout)
        with held:
            yield


def known_datasets() -> list[Dataset]:
    """The data sets that have run in this home."""
    return [dataset for folder in sorted(state_root().glob("*")) if (dataset := _registered(folder))]


def synthetic_dataset() -> Dataset:
    registered = _registered(state_root() / SYNTHETIC)
    if registered and registered.source.exists():
        return registered
    settings = datasets_root() / SYNTHETIC / SETTINGS_FILE
    if not settings.exists():
        with written_aside(settings) as partial:
            partial.write_text(_SYNTHETIC_SETTINGS)
    return Dataset(SYNTHETIC, settings.parent)


def open_dataset(reference: str | os.PathLike[str] | None, overrides: Mapping[str, Any] | None = None) -> Dataset:
    """The data set to run: a path, a known name, one that can be fetched, or by default the synthetic one."""
    text = SYNTHETIC if reference is None else os.fspath(reference)
    known = {dataset.name: dataset for dataset in known_datasets()}
    path: Path | None = Path(text).expanduser()
    if not os.path.exists(Path(text).expanduser()):  # noqa: PTH110 - False, not an error, for an impossible name
        if text == SYNTHETIC:
            path = synthetic_dataset().source
        elif text in known:
            if "name" not in (overrides or {}):
                return known[text]
            path = known[text].source
        else:
            from ltr_assets.sources.remote import fetch_dataset

            path = fetch_dataset(text, datasets_root())
    if path is None:
        raise InputError(f"{text!r} is neither a folder nor a known data set. {suggest(text, [*known, SYNTHETIC])}")
    unnamed = _named_after(path.resolve())
    dataset = Dataset(unnamed.settings(overrides).name or unnamed.name, unnamed.source)
    dataset.check_name()
    return dataset


def likely_dataset(reference: str | os.PathLike[str] | None) -> Dataset:
    """The data set that `reference` most likely names, found without reading settings that may be broken."""
    text = SYNTHETIC if reference is None else os.fspath(reference)
    source = Path(os.path.realpath(Path(text).expanduser()))
    known = known_datasets()
    matches = [d for d in known if d.source == source] or [d for d in known if d.name == text]
    return matches[0] if matches else _named_after(source)


def find_dataset(reference: str | os.PathLike[str] | None) -> Dataset:
    """A data set that has run, by name or path. By default the only one, not counting the synthetic one."""
    known = known_datasets()
    names = [dataset.name for dataset in known]
    if not known:
        raise InputError(f"No data set has run below {home()}. Run `ltr run DATASET` first, or set LTR_HOME.")
    if reference is None:
        own = [dataset for dataset in known if dataset.name != SYNTHETIC] or known
        if len(own) > 1:
            raise InputError(f"There are several data sets: {', '.join(names)}. Name one with --dataset.")
        return own[0]
    text = os.fspath(reference)
    matches = [d for d in known if d.name == text] or [d for d in known if d.source == Path(text).resolve()]
    if not matches:
        raise InputError(f"No data set named {text!r} has run below {home()}. {suggest(text, names)}")
    return matches[0]


def _named_after(source: Path) -> Dataset:
    is_file = os.path.isfile(source)  # noqa: PTH113 - False, not an error, for an impossible name
    return Dataset(source.name.partition(".")[0] if is_file else source.name, source)


def _registered(state: Path) -> Dataset | None:
    """With a damaged record the data set counts as one whose folder is gone: its models still answer."""
    record = state / _RECORD
    if not record.is_file():
        return None
    return Dataset(state.name, home() / read_json_or(record, {"source": state / "unknown-folder"})["source"])
