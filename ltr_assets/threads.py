"""Sharing work that frees Python's lock between the cores, and repeating work in the background."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


@cache
def usable_cores() -> int:
    """Heeds the process's affinity, a container's CPU quota and LOKY_MAX_CPU_COUNT."""
    from loky import cpu_count

    return cpu_count()


def environment_for(cores: int) -> dict[str, str]:
    """The variables that hold a new process, and its libraries, to so many cores."""
    return dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS"), str(max(cores, 1)))


def map_on_threads(function: Callable[[Item], Output], items: Iterable[Item], most: int | None = None) -> list[Output]:
    """Results in order. `most` limits the threads, for work that takes much memory."""
    cores, items = usable_cores(), list(items)
    if len(items) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(min(cores, most or cores)) as pool:
        return list(pool.map(function, items))


def lightgbm_threads(most: int | None = None) -> AbstractContextManager:
    """Have this thread's calls to LightGBM use the usable cores, or `most` of them.

    OpenMP's own count ignores a container's quota. LightGBM's `num_threads` is one variable for the whole process,
    and two threads that set it differently can overrun each other's buffers.
    """
    allowed = [library.num_threads for library in _openmp().lib_controllers]  # by OMP_NUM_THREADS or an outer call
    return _openmp().limit(limits=min(most or usable_cores(), usable_cores(), *allowed))


@cache
def _openmp() -> Any:
    import_module("lightgbm")  # only libraries that are loaded can be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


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
