"""Shards on a Dask cluster whose workers share this machine's folders."""

import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ltr_assets.errors import InputError, LtrError
from ltr_assets.store.fingerprints import code_fingerprint

Shard = TypeVar("Shard")
Output = TypeVar("Output")

CONNECT_SECONDS = 10.0
WORKER_WAIT_SECONDS = 60.0
SHARDS_A_THREAD = 4

_REMEDY = "or remove cluster.scheduler to run on this machine"


def map_on_cluster(
    address: str, folders: list[Path], function: Callable[[Shard], Output], shards: Sequence[Shard]
) -> Iterator[Output]:
    """Results in order, with a few shards in flight for each worker thread. Dask redoes those of a lost worker."""
    with _connect(address) as client:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        task = partial(_run_shard, folders, code_fingerprint(), function)
        unsent, waiting = deque(shards), deque[Any]()
        try:
            while unsent or waiting:
                room = SHARDS_A_THREAD * _worker_threads(client, address) - len(waiting)
                for _ in range(min(room, len(unsent))):
                    # Passed as an argument, a shard's strings and tuples could be taken for Dask's keys and tasks.
                    waiting.append(client.submit(partial(task, unsent.popleft()), pure=False))
                if _finishes_soon(waiting[0]):
                    yield waiting.popleft().result()
        except KilledWorker as error:
            raise LtrError(f"One shard ended several Dask workers ({error}). Give them more memory.") from error
        except (CancelledError, ConnectionError, CommClosedError) as error:
            raise LtrError(f"The Dask scheduler at {address} was lost. Start it and run again, {_REMEDY}.") from error
        except ImportError as error:
            raise LtrError(f"A Dask worker lacks a package ({error}). Install the same ones there.") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError("cluster.scheduler needs Dask: pip install distributed") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"cluster.scheduler = {address!r} is no address ({error}). Write tcp://HOST:PORT.") from error
    except OSError as error:
        raise LtrError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, {_REMEDY}."
        ) from error


def _worker_threads(client: Any, address: str) -> int:
    if client.status != "running":
        raise ConnectionError
    if threads := sum(client.nthreads().values()):
        return threads
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError as error:
        raise LtrError(
            f"The Dask scheduler at {address} has had no workers for {WORKER_WAIT_SECONDS:g} s. "
            f"Start some with `dask worker {address}`, {_REMEDY}."
        ) from error
    return 1


def _finishes_soon(future: Any) -> bool:
    try:
        future.exception(timeout=1)
    except TimeoutError:
        return False
    return True


def _run_shard(folders: list[Path], code: str, function: Callable[[Shard], Output], shard: Shard) -> Output:
    """Check the worker's code and folders before each shard, because a worker may join at any time."""
    worker = f"The Dask worker on {socket.gethostname()}"
    if code_fingerprint() != code:
        raise LtrError(f"{worker} has other versions of ltr-assets or its libraries. Install the same, and restart it.")
    for folder in folders:
        if not folder.is_dir():
            raise LtrError(f"{worker} cannot see {folder}. Mount LTR_HOME at the same path on every worker.")
    return function(shard)
