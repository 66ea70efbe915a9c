"""The user's own features: `function(query, documents)`, giving one number a document."""

import importlib
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from ltr_assets.catalogue.layout import safe_names
from ltr_assets.config.references import split_reference
from ltr_assets.errors import InputError
from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features
from ltr_assets.files import digest, file_digest


def copy_functions(references: Sequence[str], source: Path, target: Path) -> list[str]:
    """Copy the files that `references` name into `target`, so that they travel with the bundle."""
    copied = []
    for number, reference in enumerate(references):
        location, function = split_reference(reference)
        if location.endswith(".py"):
            if not (source / location).is_file():
                raise InputError(f"features.custom names {source / location}, which does not exist. Correct the path.")
            shutil.copyfile(source / location, target / f"custom_{number}.py")
            location = f"custom_{number}.py"
        copied.append(f"{location}:{function}")
    return copied


class CustomFeatures:
    def __init__(self, references: Sequence[str], folder: Path) -> None:
        self._functions: dict[str, Callable] = {}
        for reference in references:
            location, name = split_reference(reference)
            try:
                module = _run_file(folder / location) if location.endswith(".py") else importlib.import_module(location)
                function = getattr(module, name)
            except Exception as error:
                raise InputError(
                    f"The feature function {name!r} does not load: {error!r}. "
                    "Correct features.custom, or install what the function imports. "
                    "A file travels alone in the bundle, with no `__file__`: give its data as columns of the documents."
                ) from error
            self._functions[safe_names([name], taken=self._functions)[name]] = function

    def __call__(self, event: RankingEvent, _: Features) -> Features:
        features, query, candidates = {}, event.request.query, event.candidates
        for name, function in self._functions.items():
            try:
                # A list could be sorted in place, and each value would go to another document.
                values = np.asarray(function(query, tuple(candidates.records())), np.float64)
            except Exception as error:
                raise InputError(f"The feature function {name!r} failed on {query!r}: {error!r}. Mend it.") from error
            if values.shape != (len(candidates),) or np.isinf(values).any():
                raise InputError(
                    f"The feature function {name!r} must return one finite number, or None, for each document; "
                    f"for {len(candidates)} documents of {query!r} it gave {values!r:.80}."
                )
            features[f"custom_{name}"] = values
        return features


def _run_file(path: Path) -> ModuleType:
    # An import would write __pycache__ into the bundle, which never changes.
    module = ModuleType(f"ltr_custom_{digest(file_digest(path))}")
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module
