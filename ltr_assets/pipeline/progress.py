"""How a run tells of its progress."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Progress:
    """Hears how the work advances. This one stays silent."""

    def stage(self, name: str) -> None:
        """A stage begins. Several may run at once, each on its own thread."""

    def done(self, name: str) -> None: ...

    def track(self, items: Iterable[T], total: int, description: str) -> Iterable[T]:
        return items


class Stoppable(Progress):
    """Passes progress on, and calls `check_stop`, which may raise, before each stage and about once a second in one."""

    def __init__(self, progress: Progress, check_stop: Callable[[], None]) -> None:
        self._progress, self._check_stop = progress, check_stop

    def stage(self, name: str) -> None:
        self._check_stop()
        self._progress.stage(name)

    def done(self, name: str) -> None:
        self._progress.done(name)

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        checked = time.monotonic()
        for item in self._progress.track(items, total, description):
            yield item
            if time.monotonic() - checked > 1:
                self._check_stop()
                checked = time.monotonic()
