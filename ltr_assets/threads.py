"""Sharing work that frees Python's lock between the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_threads(function: Callable[[Item], Output], items: Iterable[Item], most: int | None = None) -> list[Output]:
    """Results in order. `most` limits the threads, for work that takes much memory."""
    cores = usable_cores()
    with ThreadPoolExecutor(min(cores, most or cores)) as pool:
        return list(pool.map(function, items))
