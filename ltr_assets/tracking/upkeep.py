"""Bringing MLflow and the webhook up to date with the state on disk. Quick when there is nothing to do."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ltr_assets.errors import LtrError
from ltr_assets.files import read_json, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.endings import Ending, read_endings, save_ending
from ltr_assets.store.live import Models, read_models
from ltr_assets.store.pruning import clear_partials
from ltr_assets.store.retraining import webhook_of
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.location import has_moved, local_champion, own_uri, store_id
from ltr_assets.tracking.webhook import post

Ask = Callable[..., Any]


def catch_up(dataset: Dataset, *, has_lock: bool = False, check_alias: bool = False) -> None:
    """What every command does in passing. It waits for no run, and only warns when MLflow cannot be reached."""
    with ExitStack() as held, closing(Connection(dataset)) as connection:
        if not has_lock and read_endings(dataset):
            with suppress(Timeout):
                held.enter_context(dataset.locked(timeout=0))
                has_lock = True
        with warning_of_lag():
            if has_lock:
                finish_endings(dataset, connection.ask)
            if not is_mirrored(dataset) or (check_alias and own_uri()):
                connection.ask("mirror")


def settle(dataset: Dataset, ask: Ask) -> None:
    """The caller holds the run lock."""
    finish_endings(dataset, ask)
    if not is_mirrored(dataset):
        ask("mirror")


def finish_endings(dataset: Dataset, ask: Ask, endings: list[Ending] | None = None, webhook: str | None = None) -> None:
    """Tell the webhook, and then MLflow, how runs ended. What one of them misses stays noted for the next command."""
    endings = read_endings(dataset) if endings is None else endings
    if any(ending.outcome == "killed" and ending.store for ending in endings):
        clear_partials(dataset)
    address, is_up, noted = webhook or webhook_of(dataset), True, []
    for ending in endings:
        if not ending.told and address and not ending.is_good:
            is_up = is_up and post(address, dataset.name, ending)
            ending = replace(ending, told=is_up)
        noted.append(replace(ending, told=True) if ending.is_good else ending)
        with suppress(OSError):  # on a full disk MLflow may still be told
            save_ending(dataset, noted[-1])
    for ending in noted:
        if ending.store == store_id():
            ask("end", asdict(ending))
            save_ending(dataset, replace(ending, store=None, told=ending.told or not address))


@contextmanager
def warning_of_lag() -> Iterator[None]:
    """MLflow only mirrors what is on disk, so once that is safe, its failure is no reason to fail."""
    try:
        yield
    except (LtrError, OSError) as error:
        logging.getLogger(__name__).warning("Warning: MLflow is behind until the next command. %s", error)


def mirror_lock(dataset: Dataset) -> FileLock:
    return FileLock(dataset.state / "mirror.lock")


def record_mirror(dataset: Dataset, models: Models, champion: str) -> None:
    write_json(_mirror_file(dataset), {"pointer": _pointer(models), "champion": champion})


def is_mirrored(dataset: Dataset) -> bool:
    models, path = read_models(dataset), _mirror_file(dataset)
    if not models.versions:
        return True
    if not path.is_file() or (mirrored := read_json(path))["pointer"] != _pointer(models):
        return False
    return bool(own_uri()) or (not has_moved() and local_champion(dataset.name) == mirrored["champion"])


def _pointer(models: Models) -> list[Any]:
    return [models.live_version and models.live_version.run_id, len(models.versions)]


def _mirror_file(dataset: Dataset) -> Path:
    return dataset.state / f"mirror-{store_id()}.json"
