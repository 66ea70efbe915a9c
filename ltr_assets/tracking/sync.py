"""Bringing MLflow and the webhook up to date with the state on disk. MLflow is imported only if it is behind."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any

from filelock import FileLock, Timeout

from ltr_assets.errors import LtrError
from ltr_assets.files import digest, read_json_or, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import Models, read_models
from ltr_assets.store.notices import Notice, read_notices, save_notice
from ltr_assets.store.pruning import clear_partials
from ltr_assets.store.retraining import webhook_of
from ltr_assets.store.versions import is_kept
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.location import database, own_uri, store_id
from ltr_assets.tracking.webhook import forget_last, tell

_RETRY_SECONDS = 24 * 3600


def catch_up(dataset: Dataset, *, has_lock: bool = False, check_alias: bool = False) -> None:
    """Send the notices that earlier runs left, and update the registry. It never waits for a run in progress."""
    connection = Connection(dataset)
    with warning_if_behind():
        if has_lock:
            send_notices(dataset, connection, clear_up(dataset))
        elif read_notices(dataset):
            with suppress(Timeout), dataset.locked(timeout=0):
                send_notices(dataset, connection, clear_up(dataset))
        sync_registry(dataset, connection, force=check_alias and bool(own_uri()))


def clear_up(dataset: Dataset) -> list[Notice]:
    """Delete what earlier runs left half written, and return their notices. Hold the run lock, and make no stage."""
    if notices := read_notices(dataset):
        clear_partials(dataset)
    return notices


def send_notices(dataset: Dataset, connection: Connection, notices: list[Notice], webhook: str | None = None) -> None:
    """Tell the webhook, and then MLflow, how runs ended. A notice stays on disk until both have taken it."""
    log_notices(dataset, connection, post_notices(dataset, notices, webhook))


def post_notices(dataset: Dataset, notices: list[Notice], webhook: str | None) -> list[Notice]:
    """Returns the notices as they are then saved. A webhook that stays down is given up after a day."""
    address, is_up, saved = webhook or webhook_of(dataset), True, []
    for notice in notices:
        if not notice.told and address and not notice.is_good:
            is_up = is_up and tell(address, dataset, notice)
            first_tried = notice.first_tried or time.time()
            notice = replace(notice, told=is_up or time.time() - first_tried > _RETRY_SECONDS, first_tried=first_tried)
        if notice.outcome == "promoted":
            forget_last(dataset)
        saved.append(replace(notice, told=True) if notice.is_good or not address else notice)
        with suppress(OSError):  # on a full disk MLflow may still be told
            save_notice(dataset, saved[-1])
    return saved


def log_notices(dataset: Dataset, connection: Connection, notices: list[Notice]) -> None:
    for notice in notices:
        if notice.store == store_id():
            with connection.experiment() as experiment:
                experiment.end(notice)
            save_notice(dataset, replace(notice, store=None))


def sync_registry(dataset: Dataset, connection: Connection, *, force: bool = False) -> None:
    """Make the registry match the live pointer, unless nothing has changed since it last did."""
    record = dataset.state / f"mirror-{store_id()}.json"
    models = read_models(dataset)
    if not models.versions or (not force and read_json_or(record, None) == _sync_state(dataset, models)):
        return
    with connection.experiment() as experiment, FileLock(dataset.state / "mirror.lock"):
        from ltr_assets.tracking.registry import Registry

        models = read_models(dataset)  # again under the lock, so that the later of two commands has the later pointer
        Registry(experiment, models).mirror()
        write_json(record, _sync_state(dataset, models))


@contextmanager
def warning_if_behind() -> Iterator[None]:
    """Turn a failure of MLflow into a warning. The state on disk is safe, and the next command sends it again."""
    try:
        yield
    except (LtrError, OSError) as error:
        logging.getLogger(__name__).warning("Warning: MLflow is behind until the next command. %s", error)


def _sync_state(dataset: Dataset, models: Models) -> dict[str, Any]:
    """The database's path and time of change show that the home has moved, or that the alias may have."""
    state: dict[str, Any] = {"pointer": digest(asdict(models), [is_kept(dataset, one) for one in models.versions])}
    if not own_uri() and database().is_file():
        state["database"] = [str(database()), database().stat().st_mtime_ns]
    return state
