"""Shards of Python work on every core: this process and helper processes take them in turn."""

import atexit
import multiprocessing
import os
import signal
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

Shard = TypeVar("Shard")
Output = TypeVar("Output")

START_SECONDS = 1.0
"""About what a helper spends on imports. One is started for each such span of work that is left."""
IDLE_SECONDS = 15
MOST_HELPERS = 15
# loky takes a large index, as it is paged in, for a leak, and would restart the helper every second.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

_helpers_of: weakref.WeakKeyDictionary[object, "_Helpers"] = weakref.WeakKeyDictionary()
atexit.register(_helpers_of.clear)  # dropped any later, a pool finds its own modules gone and prints a traceback


def map_on_cores(owner: object, function: Callable[[Shard], Output], shards: Sequence[Shard]) -> Iterator[Output]:
    """Results in order. Helpers start once the work proves long, and serve `owner` until it is dropped or they idle.

    Nothing waits for a helper to start. A shard that fails in one is redone here, so an error is raised as it would
    be without them, and a helper that was killed costs only time.
    """
    waiting: deque[tuple[Shard, Future[Output]]] = deque()

    def oldest() -> Output:
        shard, future = waiting.popleft()
        return function(shard) if future.exception() else future.result()

    for place, shard in enumerate(shards):
        helpers, left = _helpers_of.get(owner), len(shards) - place - 1
        future = helpers.offer(function, shard, left) if helpers else None
        if future is None:
            started, future = time.thread_time(), Future()
            future.set_result(function(shard))
            worth = min(int((time.thread_time() - started) * left / START_SECONDS), left)
            if not helpers and worth and (count := min(worth, _spare_cores())):
                _helpers_of[owner] = _Helpers(count, function)
        waiting.append((shard, future))
        while waiting and (waiting[0][1].done() or len(waiting) > 4 * MOST_HELPERS):
            yield oldest()
    while waiting:
        yield oldest()


def in_new_process(function: Callable[[], Output]) -> Output:
    """Call it in a fresh interpreter; here, if this process may not start one."""
    from loky import ProcessPoolExecutor

    if multiprocessing.current_process().daemon:
        return function()
    fresh = {"PYTHONHASHSEED": "random"}
    with ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(), __name__), env=fresh) as pool:
        return pool.submit(function).result()


def _spare_cores() -> int:
    from loky import cpu_count  # heeds affinity, a container's quota and LOKY_MAX_CPU_COUNT

    may_have_children = not multiprocessing.current_process().daemon
    return min(cpu_count() - 1, MOST_HELPERS) if may_have_children else 0


class _Helpers:
    """loky starts fresh interpreters that inherit no open file, so no lock, and do not run the caller's script."""

    def __init__(self, count: int, function: Callable) -> None:
        from loky import ProcessPoolExecutor

        module = (function.func if isinstance(function, partial) else function).__module__
        self._count = count
        self._pool = ProcessPoolExecutor(
            count, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(), module), env=_NO_RESTARTS
        )
        self._started = self._pool.submit(os.getpid)
        self._busy: list[Future] = []

    def offer(self, function: Callable, shard: Any, left: int) -> Future | None:
        """The shard's future, unless the helpers have enough to do."""
        self._busy = [future for future in self._busy if not future.done()]
        # Each has its next shard queued while this process works on one; near the end that would leave it idle.
        if self._started.done() and len(self._busy) < min(3 * self._count, left):
            with suppress(BrokenExecutor):
                self._busy.append(self._pool.submit(function, shard))
                return self._busy[-1]
        return None


def _start(parent: int, module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent answers for it
    os.dup2(2, 1)  # standard output is the parent's alone, whatever a custom feature prints
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    import_module(module)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
