"""The model that a server ranks with, kept in step with promotions and rollbacks."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.ranker.ranker import BundleRanker

POLL_SECONDS = 0.5
RETRY_SECONDS = 15.0

_log = logging.getLogger(__name__)


class LiveModel:
    """`locate` says which bundle should be live. A request reads `ranker` once, so a swap never splits it."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = locate
        self._loaded = self._wanted()
        self.ranker = _warmed_up(self._loaded[0])
        self.problem: str | None = None
        """Why `ranker` is not the model that should be live."""
        self._refused: tuple[Path, int] | None = None
        self._retry_at = 0.0

    def refresh(self) -> None:
        wanted = None
        try:
            wanted = self._wanted()
            if wanted == self._refused and time.monotonic() < self._retry_at:
                return
            if wanted != self._loaded:
                self.ranker, self._loaded = _warmed_up(wanted[0]), wanted
                _log.info("Now serving model %s.", self.ranker.bundle.id)
            self.problem = self._refused = None
        except Exception as error:
            if str(error) != self.problem:
                _log.warning("Keeping model %s, because the new one does not load: %s", self.ranker.bundle.id, error)
            self.problem, self._refused, self._retry_at = str(error), wanted, time.monotonic() + RETRY_SECONDS

    @contextmanager
    def following(self) -> Iterator[None]:
        """Refresh in the background while the block runs."""
        stopped = threading.Event()

        def follow() -> None:
            while not stopped.wait(POLL_SECONDS):
                self.refresh()

        thread = threading.Thread(target=follow, name="live-model")
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def _wanted(self) -> tuple[Path, int]:
        """The time tells a bundle from another that has taken its place."""
        folder = self._locate()
        return folder, (folder / MANIFEST).stat().st_mtime_ns if (folder / MANIFEST).is_file() else 0


def _warmed_up(folder: Path) -> BundleRanker:
    ranker = BundleRanker(folder)
    ranker.warm_up()
    return ranker
