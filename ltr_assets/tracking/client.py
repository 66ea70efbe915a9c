"""Opening the MLflow store."""

from pathlib import Path

import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient

from ltr_assets.store.home import mlruns_folder
from ltr_assets.tracking.home_database import prepare_database
from ltr_assets.tracking.location import own_uri, tracking_uri
from ltr_assets.tracking.moved_home import follow_move


def store_lock() -> FileLock:
    """Hold this to create the database, an experiment or a run. Two processes that create the database corrupt it."""
    mlruns_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(mlruns_folder() / "mlflow.lock")


def open_client() -> MlflowClient:
    """A client for MLFLOW_TRACKING_URI, or else for `mlruns/`, whose database is created or corrected as needed."""
    with store_lock():
        _probe_database(tracking_uri())
        if not own_uri():
            prepare_database()
            follow_move()
        return MlflowClient(tracking_uri())


def _probe_database(uri: str) -> None:
    """Fail at once if the database is down or damaged. MLflow would retry for minutes, and has no setting for that."""
    if uri.startswith(("postgresql", "mysql", "mssql", "sqlite")):
        engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
        if engine.name != "sqlite" or Path(engine.url.database or "").is_file():
            engine.connect().close()
