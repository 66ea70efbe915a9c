"""What a stage is, and how its output is found or made."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints

from pydantic import BaseModel

from ltr_assets.config import Settings
from ltr_assets.files import digest, file_sizes, read_json, read_json_or, write_json, written_aside
from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.code_versions import code_version
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import data_fingerprints


class Result(BaseModel):
    """What a stage tells later stages, Dagster and MLflow. It is saved as JSON beside the stage's folder."""

    seconds: float = 0
    skipped: str | None = None

    def shown(self) -> dict[str, Any]:
        """The fields for people to read. One declared with `repr=False` is for later stages alone."""
        return self.model_dump(mode="json", include={name for name, f in type(self).model_fields.items() if f.repr})


_SIZES = "file_sizes"

Table = list[dict[str, Any]]
R = TypeVar("R", bound=Result, covariant=True)
Made = TypeVar("Made", bound=Result)
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Stage(Generic[R]):
    """One asset of the graph: `make` writes its files into a folder and returns its result."""

    make: Callable[["Build", Path], R]
    needs: tuple["Stage", ...]
    settings: tuple[str, ...]
    inputs: Callable[["Build"], Any]
    skip: Callable[["Build"], str | None]

    @property
    def name(self) -> str:
        return self.make.__name__

    @property
    def description(self) -> str:
        return " ".join((self.make.__doc__ or "").split())

    @property
    def code_version(self) -> str:
        return code_version(self.make.__module__)

    @cached_property
    def upstream(self) -> tuple["Stage", ...]:
        """Every stage that this one builds on, each after its own needs."""
        return tuple(dict.fromkeys(one for need in self.needs for one in (*need.upstream, need)))

    def only(self, part: Callable[["Build"], Any]) -> "PartOf":
        """A need for just a part of this stage's output. `part` returns a value that changes when that part does."""
        return PartOf(self, part)


class PartOf(NamedTuple):
    stage: Stage
    version: Callable[["Build"], Any]


def stage(
    *needs: Stage | PartOf,
    settings: tuple[str, ...] = (),
    inputs: Callable[["Build"], Any] = lambda _: None,
    skip: Callable[["Build"], str | None] = lambda _: None,
) -> Callable[[Callable[["Build", Path], Made]], Stage[Made]]:
    """Declare a stage. It is redone when its code, its `needs`, the named `settings` or its further `inputs` change.

    It may read those, and whatever its needs may read. It becomes an asset as soon as another stage needs it.
    Where `skip` gives a reason, the stage's folder stays empty and its result holds only that reason.
    """

    def all_inputs(build: "Build") -> Any:
        chosen: dict[str, Any] = build.settings.model_dump()
        values = [
            chosen[table][name] if name else chosen[table] for table, _, name in (s.partition(".") for s in settings)
        ]
        versions = [need.version(build) if isinstance(need, PartOf) else build.key(need) for need in needs]
        return values, versions, skip(build), inputs(build)

    stages = tuple(need.stage if isinstance(need, PartOf) else need for need in needs)
    return lambda make: Stage(make, stages, settings, all_inputs, skip)


class Build:
    """One data set under one set of settings.

    Asking for a stage's folder makes whatever is missing upstream, so no selection of assets can mix the outputs
    of different inputs.
    """

    def __init__(self, dataset: Dataset, settings: Settings, progress: Progress | None = None) -> None:
        self.dataset, self.settings, self.progress = dataset, settings, progress or Progress()
        self.folders: dict[str, Path] = {}
        self.made: set[str] = set()
        self._keys: dict[str, str] = {}
        self._loaded: dict[Callable, Any] = {}
        self._generation = read_json_or(dataset.state / "generation.json", None)

    @staticmethod
    def forget(dataset: Dataset, run_id: str) -> None:
        """Have this run redo every stage, once, however many of its steps ask. Cached vectors are kept."""
        write_json(dataset.state / "generation.json", run_id)

    def reconsider(self, stage: Stage) -> None:
        """Look at a stage's inputs again, for one that depends on more than the data set and the settings."""
        self._keys.pop(stage.name, None)
        self.folders.pop(stage.name, None)

    @cached_property
    def data_fingerprints(self) -> dict[str, str]:
        return data_fingerprints(self.dataset, self.settings)

    def key(self, stage: Stage) -> str:
        """The name of the stage's folder, and its data version in Dagster."""
        if stage.name not in self._keys:
            self._keys[stage.name] = digest(stage.name, stage.inputs(self), stage.code_version, self._generation)
        return self._keys[stage.name]

    def folder(self, stage: Stage) -> Path:
        if stage.name not in self.folders:
            folder = self.dataset.state / stage.name / self.key(stage)
            for need in stage.needs:
                self.folder(need)
            if not _is_whole(folder):
                self._make(stage, folder)
            self.folders[stage.name] = folder
        return self.folders[stage.name]

    def result(self, stage: Stage[Made]) -> Made:
        saved = read_json(self.folder(stage).with_suffix(".json"))
        kind: Any = Result if saved["skipped"] else get_type_hints(stage.make)["return"]
        return kind.model_validate(saved)

    def once(self, load: Callable[["Build"], Value]) -> Value:
        """`load(self)`, kept for as long as this build is."""
        if load not in self._loaded:
            self._loaded[load] = load(self)
        return self._loaded[load]

    def _make(self, stage: Stage, folder: Path) -> None:
        self.progress.stage(stage.name)
        started = time.perf_counter()
        shutil.rmtree(folder, ignore_errors=True)
        with written_aside(folder, durable=False) as partial:
            partial.mkdir()
            result = Result(skipped=reason) if (reason := stage.skip(self)) else stage.make(self, partial)
            result.seconds = round(time.perf_counter() - started, 2)
            write_json(folder.with_suffix(".json"), result.model_dump(mode="json") | {_SIZES: file_sizes(partial)})
        self.made.add(stage.name)
        self.progress.done(stage.name)


def _is_whole(folder: Path) -> bool:
    """A stage's files are not synced to disk, so a power cut can leave them short. Their sizes are."""
    sizes = read_json_or(folder.with_suffix(".json"), {}).get(_SIZES)
    return sizes is not None and folder.is_dir() and sizes.items() <= file_sizes(folder).items()
