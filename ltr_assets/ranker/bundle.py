"""A bundle: an immutable folder with everything that ranking needs, a format version, and checksums."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ltr_assets.config.recipes import CROSS_ENCODER, SECOND_ENCODER
from ltr_assets.errors import BundleError
from ltr_assets.files import digest, file_digest, link_tree, read_json, write_json
from ltr_assets.ranker.migration import upgrade_files, upgraded_manifest

FORMAT = 2
MANIFEST = "manifest.json"
CLICKS = "clicks"
TRAINED_QUERIES = "trained_queries.json"
TRAINING_CURVE = "training_curve.json"
UNLEARNED_NOTE = (
    "Unlearned: this is BM25 and cosine in equal parts. No label tuned it, and its quality has not been measured."
)

_REMEDY = "Copy the bundle again, byte for byte, or retrain with `ltr run --force`."


@dataclass(frozen=True)
class Bundle:
    """`id` is the checksum of the manifest, and so of every file. `about` is the manifest in today's format."""

    folder: Path
    id: str
    about: dict[str, Any]
    format: int = FORMAT

    @classmethod
    def seal(cls, folder: Path, parts: Mapping[str, Path], about: Mapping[str, Any]) -> Self:
        """Hard-link `parts` into `folder`, beside the model that is already there, and write the manifest."""
        for name, source in parts.items():
            link_tree(source, folder / name)
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        content = {**about, "files": {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}}
        write_json(folder / MANIFEST, {"format": FORMAT, "id": _checksum(content), **content})
        return cls(folder, _checksum(content), content)

    @classmethod
    def open(cls, folder: Path, *, verify: bool = True) -> Self:
        """Checksums come first, because LightGBM kills the process on a model file that is cut short."""
        path = folder / MANIFEST
        if not path.is_file():
            raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}. `ltr run` prints a bundle's path.")
        try:
            about = read_json(path)
            version, checksum = int(about.pop("format")), about.pop("id", None)
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise BundleError(f"{path} is damaged. {_REMEDY}") from None
        if version > FORMAT:
            raise BundleError(
                f"{folder} has format {version}, and this release reads up to {FORMAT}. Upgrade ltr-assets."
            )
        if _checksum(about) != checksum:
            raise BundleError(f"{path} is damaged: its checksum differs. {_REMEDY}")
        for name, expected in about["files"].items() if verify else ():
            if not (folder / name).is_file():
                raise BundleError(f"The bundle is damaged: {folder / name} is missing. {_REMEDY}")
            if file_digest(folder / name) != expected:
                raise BundleError(f"The bundle is damaged: the checksum of {folder / name} differs. {_REMEDY}")
        return cls(folder, checksum, upgraded_manifest(folder, about) if version < FORMAT else about, version)

    @cached_property
    def contents(self) -> Path:
        """A folder with the files as today's format has them. For an older bundle it is a temporary one, of links."""
        if self.format == FORMAT:
            return self.folder
        upgraded = Path(tempfile.mkdtemp(prefix="ltr-bundle-"))
        weakref.finalize(self, shutil.rmtree, upgraded, ignore_errors=True)
        upgrade_files(self.folder.resolve(), upgraded)
        return upgraded

    @property
    def is_learned(self) -> bool:
        """False for the hybrid alone, which `ltr run --baseline-only` seals."""
        return "unlearned" not in self.about

    @property
    def has_encoder(self) -> bool:
        return (self.contents / "encoder").is_dir()

    @property
    def has_further_model(self) -> bool:
        return not {SECOND_ENCODER, CROSS_ENCODER}.isdisjoint(self.about["features"].values())

    @property
    def trained_queries(self) -> set[str]:
        """The normalised texts of the training and validation queries."""
        return set(read_json(self.folder / TRAINED_QUERIES))


def _checksum(about: Mapping[str, Any]) -> str:
    """`digest` ignores the order of keys, but that of the features is the order of the model's columns."""
    return digest(about, list(about.get("features") or ()))
