"""Running shards of Python work on every core: in this process, and in a helper process for each further core.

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

from ltr_assets.threads import environment_for, usable_cores

Shard = TypeVar("Shard")
Output = TypeVar("Output")

SECONDS_WORTH_HELPERS = 1.0  # they spend about a second on imports
IDLE_SECONDS = 15
MOST_HELPERS = 15
_QUEUED_A_HELPER = 4
# No restarts for a growing memory, and no further threads: there is a helper for each core already.
_HELPER_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", **environment_for(cores=1)}

_pool_of: weakref.WeakKeyDictionary[object, Executor] = weakref.WeakKeyDictionary()
atexit.register(_pool_of.clear)  # dropped any later, a pool finds its own modules gone and prints a traceback


def map_on_cores(owner: object, function: Callable[[Shard], Output], shards: Sequence[Shard]) -> Iterator[Output]:
    """Results in order. Shards run here, and once the work proves long also in helpers that live as long as `owner`.

    This process never waits: it redoes the shard of a helper that is slow, has failed or was killed. So an error is
    raised as it would be without helpers.
    """
    left, made, sent = deque(range(len(shards))), dict[int, Output](), dict[int, Future[Output]]()

    def exchange_with_helpers() -> None:
        for number in [number for number, result in sent.items() if result.done()]:
            result = sent.pop(number)
            made[number] = function(shards[number]) if result.exception() else result.result()
        with suppress(KeyError, RuntimeError):  # there is no pool, or a broken one
            # Only a few shards are queued, so a run that fails or is interrupted has little to wait for.
            while len(left) > 1 and len(sent) < _QUEUED_A_HELPER * _helper_count():
                sent[left[0]] = _pool_of[owner].submit(function, shards[left[0]])
                left.popleft()

    for wanted in range(len(shards)):
        exchange_with_helpers()
        while wanted not in made:
            number, started = left.popleft() if left else sent.popitem()[0], time.thread_time()
            made[number] = function(shards[number])
            if (time.thread_time() - started) * len(left) > SECONDS_WORTH_HELPERS:
                start_helpers(owner, function)
            exchange_with_helpers()
        yield made.pop(wanted)


def start_helpers(owner: object, function: Callable) -> None:
    if owner not in _pool_of and (helpers := _helper_count()):
        _pool_of[owner] = _pool(helpers, _HELPER_ENVIRONMENT)
        _pool_of[owner].submit(callable, function)  # unpickling it imports its modules


def in_new_process(function: Callable[[], Output]) -> Output:
    """Call it in a fresh interpreter, or here if this process may not have children."""
    if multiprocessing.current_process().daemon:
        return function()
    with _pool(1, {"PYTHONHASHSEED": "random"}) as pool:
        return pool.submit(function).result()


def _pool(size: int, env: dict[str, str]) -> Executor:
    return ProcessPoolExecutor(size, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=env)


def _helper_count() -> int:
    return 0 if multiprocessing.current_process().daemon else min(usable_cores() - 1, MOST_HELPERS)


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent handles it
    os.dup2(2, 1)  # standard output is the parent's alone, whatever a custom feature prints
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """Without this, a helper would outlive a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
