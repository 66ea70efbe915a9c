"""Opening the MLflow store."""

import logging

from filelock import FileLock
from mlflow import MlflowClient

from ltr_assets.files import PARTIAL_PREFIX, written_aside
from ltr_assets.store.home import mlruns_folder
from ltr_assets.tracking.location import database, follow_move, own_uri, sqlite_uri, tracking_uri


def store_lock() -> FileLock:
    """Held to create anything that must exist once: two processes that create the database corrupt it."""
    mlruns_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(mlruns_folder() / "mlflow.lock")


def open_client() -> MlflowClient:
    """A client for MLFLOW_TRACKING_URI, or for `mlruns/`, which is created or follows a move as needed."""
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with store_lock():
        if not own_uri():
            if not database().exists():
                _create_database()
            follow_move()
        return MlflowClient(tracking_uri())


def _create_database() -> None:
    """Aside, because a kill or a full disk between two migrations leaves a file that MLflow refuses."""
    for leftover in mlruns_folder().glob(f"{PARTIAL_PREFIX}*mlflow.db*"):
        leftover.unlink()
    with written_aside(database()) as partial:
        MlflowClient(sqlite_uri(partial))
