"""Running shards of Python work on every core, in helper processes.

The pool is loky, joblib's own, used directly: through joblib, a helper that pages in a large index is taken to leak
memory and is restarted again and again. Its processes inherit no lock, and do not run the caller's script.
"""

import atexit
import multiprocessing
import os
import signal
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import TypeVar

from loky import ProcessPoolExecutor

from ltr_assets.threads import usable_cores

Shard = TypeVar("Shard")
Output = TypeVar("Output")

SECONDS_WORTH_HELPERS = 3.0  # they spend about a second on imports
IDLE_SECONDS = 15
MOST_HELPERS = 16
# No restarts for a growing memory, and no further threads: there is a helper for each core already.
_HELPER_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", "OPENBLAS_NUM_THREADS": "1"}

_pool_of: weakref.WeakKeyDictionary[object, Executor] = weakref.WeakKeyDictionary()
atexit.register(_pool_of.clear)  # dropped any later, a pool finds its own modules gone and prints a traceback


def map_on_cores(owner: object, function: Callable[[Shard], Output], shards: Sequence[Shard]) -> Iterator[Output]:
    """Results in order. Shards run here until the work proves long, then in helpers that live as long as `owner`.

    If a helper fails or is killed, the remaining shards run here, so an error is raised as it would be without helpers.
    """
    left, helpers = deque(shards), _helper_count()
    while left and owner not in _pool_of:
        started = time.thread_time()
        result = function(left.popleft())
        if helpers > 1 and (time.thread_time() - started) * len(left) > SECONDS_WORTH_HELPERS:
            _pool_of[owner] = _pool(helpers, _HELPER_ENVIRONMENT)
        yield result
    running: deque[Future[Output]] = deque()
    with suppress(Exception):
        while left:
            # Only a few shards are queued, so a run that fails or is interrupted has little to wait for.
            while len(running) < min(4 * helpers, len(left)):
                running.append(_pool_of[owner].submit(function, left[len(running)]))
            yield running.popleft().result()
            left.popleft()
    yield from map(function, left)


def in_new_process(function: Callable[[], Output]) -> Output:
    """Call it in a fresh interpreter, or here if this process may not have children."""
    if multiprocessing.current_process().daemon:
        return function()
    with _pool(1, {"PYTHONHASHSEED": "random"}) as pool:
        return pool.submit(function).result()


def _pool(size: int, env: dict[str, str]) -> Executor:
    return ProcessPoolExecutor(size, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=env)


def _helper_count() -> int:
    return 0 if multiprocessing.current_process().daemon else min(usable_cores(), MOST_HELPERS)


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent handles it
    os.dup2(2, 1)  # standard output is the parent's alone, whatever a custom feature prints
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """Without this, a helper would outlive a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
