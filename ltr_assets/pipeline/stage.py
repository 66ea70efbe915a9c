"""What a stage is, and how its output is found or made."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.files import digest, read_json, write_json, written_aside
from ltr_assets.pipeline.progress import Progress
from ltr_assets.schema import Corpus
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import code_fingerprint, data_fingerprints

Facts = dict[str, Any]
"""What a stage says of its output, as JSON. A list of mappings is a table; a key that starts with _ is not shown."""


@dataclass(frozen=True)
class Stage:
    name: str
    description: str
    make: Callable[["Build", Path], Facts]
    needs: tuple["Stage", ...]
    inputs: Callable[["Build"], Any]


def stage(
    *needs: Stage, settings: tuple[str, ...] = (), inputs: Callable[["Build"], Any] | None = None
) -> Callable[[Callable[["Build", Path], Facts]], Stage]:
    """Declare a stage. It is redone when the named `settings` change, or its `inputs`: by default, its `needs`."""

    def all_inputs(build: "Build") -> Any:
        chosen: dict[str, Any] = build.settings.model_dump()
        values = [
            chosen[table][name] if name else chosen[table] for table, _, name in (s.partition(".") for s in settings)
        ]
        return values, inputs(build) if inputs else [build.key(need) for need in needs]

    return lambda make: Stage(make.__name__, " ".join((make.__doc__ or "").split()), make, needs, all_inputs)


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
        generation = dataset.state / "generation.json"
        self._generation = read_json(generation) if generation.is_file() else None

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
        if stage.name not in self._keys:
            self._keys[stage.name] = digest(stage.name, stage.inputs(self), code_fingerprint(), self._generation)
        return self._keys[stage.name]

    def folder(self, stage: Stage) -> Path:
        if stage.name not in self.folders:
            folder = self.dataset.state / stage.name / self.key(stage)
            for need in stage.needs:
                self.folder(need)
            if not (folder.is_dir() and folder.with_suffix(".json").is_file()):
                self._make(stage, folder)
            self.folders[stage.name] = folder
        return self.folders[stage.name]

    def facts(self, stage: Stage) -> Facts:
        return read_json(self.folder(stage).with_suffix(".json"))

    def _make(self, stage: Stage, folder: Path) -> None:
        self.progress.stage(stage.name)
        started = time.perf_counter()
        with written_aside(folder) as partial:
            partial.mkdir()
            facts = stage.make(self, partial)
            write_json(folder.with_suffix(".json"), facts | {"seconds": round(time.perf_counter() - started, 2)})
        self.made.add(stage.name)

    @cached_property
    def corpus(self) -> Corpus:
        from ltr_assets.pipeline.data import raw_corpus

        return Corpus.load(self.folder(raw_corpus))
