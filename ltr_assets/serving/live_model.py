"""The model that a server ranks with, kept in step with promotions and rollbacks."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.store.catalogues import catalogue_of, find_catalogue
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.locating import Location

POLL_SECONDS = 0.5
RETRY_SECONDS = 15.0

_Identity = tuple[Path, int, Dataset | None]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    ranker: BundleRanker
    version: int | None

    @property
    def name(self) -> str:
        return f"bundle {self.ranker.bundle.id}" if self.version is None else f"version {self.version}"

    @property
    def is_text(self) -> bool:
        return bool(self.ranker.bundle.about["kind"] == "text")

    def inputs(self) -> dict[str, str | None]:
        """The columns that a feature-table model needs of a candidate, each with its feature; None for a category."""
        about = self.ranker.bundle.about
        flags = about.get("logged", {}).get("flags", {})
        given = [name for name, family in about["features"].items() if family == "table"]
        columns = {about["columns"][name]: name for name in given}
        return dict((flags[column][0], None) if column in flags else (column, name) for column, name in columns.items())

    def about(self) -> dict[str, Any]:
        bundle = self.ranker.bundle
        described = {name: bundle.about.get(name) for name in ("dataset", "synthetic", "unlearned")}
        return described | {"version": self.version, "model_version": bundle.id}


class LiveModel:
    """`locate` says which bundle should be live. A request reads `served` once, so a swap never splits it."""

    def __init__(self, locate: Callable[[], Location], beside: "LiveModel | None" = None) -> None:
        self._locate = locate
        # A side of an interleaving is often the live model too, and one copy in memory is enough.
        self._rankers: WeakValueDictionary[_Identity, BundleRanker] = (
            beside._rankers if beside else WeakValueDictionary()
        )
        location = locate()
        self._loaded = _identity(location)
        self.served = Served(self._warmed_up(self._loaded), location.version)
        self.problem = location.problem
        """Why `served` may not be the model that should be live."""
        self._refused: _Identity | None = None
        self._retry_at = 0.0

    def refresh(self) -> None:
        """Take up changed documents, and switch to the model that is now live."""
        wanted, ranker = None, self.served.ranker
        try:
            ranker.refresh()
            location = self._locate()
            wanted = _identity(location)
            if wanted == self._refused and time.monotonic() < self._retry_at:
                return
            served = Served(ranker if wanted == self._loaded else self._warmed_up(wanted), location.version)
            if served != self.served:
                self.served, self._loaded = served, wanted
                _log.info("Now serving %s (%s).", served.name, served.ranker.bundle.id)
            self.problem, self._refused = location.problem, None
        except Exception as error:
            if str(error) != self.problem:
                _log.warning("Keeping model %s, because the new one does not load: %s", ranker.bundle.id, error)
            self.problem, self._refused, self._retry_at = str(error), wanted, time.monotonic() + RETRY_SECONDS

    def _warmed_up(self, identity: _Identity) -> BundleRanker:
        if (ranker := self._rankers.get(identity)) is None:
            folder, _, dataset = identity
            ranker = BundleRanker(folder, catalogue_of(dataset) if dataset else find_catalogue(folder))
            ranker.warm_up()
            self._rankers[identity] = ranker
        return ranker


def _identity(location: Location) -> _Identity:
    """The time tells a bundle from another that has taken its place."""
    manifest = location.bundle / MANIFEST
    return location.bundle, manifest.stat().st_mtime_ns if manifest.is_file() else 0, location.dataset
