"""Sharing work that frees Python's lock between the cores, and repeating work in the background."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


@cache
def usable_cores() -> int:
    """Heeds the process's affinity, a container's CPU quota and LOKY_MAX_CPU_COUNT."""
    from loky import cpu_count

    return cpu_count()


def map_on_threads(function: Callable[[Item], Output], items: Iterable[Item], most: int | None = None) -> list[Output]:
    """Results in order. `most` limits the threads, for work that takes much memory."""
    cores, items = usable_cores(), list(items)
    if len(items) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(min(cores, most or cores)) as pool:
        return list(pool.map(function, items))


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `action` on a thread, with this pause before each call, while the block runs."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(0.3)  # a call that is loading or downloading a model must not hold up a stop
