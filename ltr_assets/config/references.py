"""References to the user's own functions and models."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from ltr_assets.errors import InputError


def split_reference(reference: str) -> tuple[str, str]:
    location, _, function = reference.rpartition(":")
    if not location or not function.isidentifier():
        raise InputError(f"features.custom has {reference!r}. Write it as 'file.py:function' or 'module:function'.")
    return location, function


def referenced_files(references: Iterable[str], folder: Path) -> list[Path]:
    """The source files of the functions, so that an edit to one counts as a change."""
    files = []
    for location, _ in map(split_reference, references):
        if location.endswith(".py"):
            files.append(folder / location)
        elif find_spec(location.partition(".")[0]) and (spec := find_spec(location)) and spec.origin:
            files.append(Path(spec.origin))
    return [file for file in files if file.is_file()]


def located_model(model: str, folder: Path) -> str:
    """A model's folder, if there is one beside `ltr.toml` or below the current folder; otherwise its name."""
    places = (folder / Path(model).expanduser(), Path(model))
    return next((str(place.resolve()) for place in places if model and place.is_dir()), model)
