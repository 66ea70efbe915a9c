"""Creating and upgrading the database in `mlruns/`. The caller holds the store's lock.

Both work on a file under another name: a kill between two migrations leaves one that MLflow refuses.
"""

import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from platformdirs import user_cache_path

from ltr_assets.errors import LtrError
from ltr_assets.files import PARTIAL_PREFIX, read_json_or, write_json, written_aside
from ltr_assets.store.home import mlruns_folder
from ltr_assets.tracking.location import database, sqlite_uri


def prepare_database() -> None:
    """Make the database fit this MLflow, which would refuse an older one, or migrate it in place with no copy."""
    for leftover in mlruns_folder().glob(f"{PARTIAL_PREFIX}*mlflow.db*"):
        leftover.unlink()
    checked = mlruns_folder() / "version.json"
    if not database().exists() or not database().stat().st_size:
        with written_aside(database()) as partial:
            _write_empty_database(partial)
            _move_default_experiment(partial)
    elif read_json_or(checked, None) == mlflow.__version__:
        return
    else:
        with TemporaryDirectory() as folder:
            _write_empty_database(empty := Path(folder, "empty.db"))
            if _schema(database()) != _schema(empty):
                _upgrade_database()
    write_json(checked, mlflow.__version__)


def _write_empty_database(path: Path) -> None:
    """MLflow's migrations take seconds, so the result is kept in the user's cache for the next home."""
    template = Path(os.environ.get("LTR_CACHE") or user_cache_path("ltr-assets")) / f"mlflow-{mlflow.__version__}.db"
    try:
        _schema(shutil.copyfile(template, path))
    except (OSError, sqlite3.DatabaseError):
        path.unlink(missing_ok=True)
        mlflow.MlflowClient(sqlite_uri(path))
        with suppress(OSError), written_aside(template) as kept:
            shutil.copyfile(path, kept)


def _schema(path: Path) -> list[tuple[str]]:
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchall()


def _upgrade_database() -> None:
    """Migrate a copy to this MLflow's schema, and keep the original beside it."""
    original = database().with_name(f"mlflow-before-{mlflow.__version__}.db")
    with written_aside(database()) as partial:
        with closing(sqlite3.connect(database())) as source, closing(sqlite3.connect(partial)) as target:
            source.backup(target)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_uri(partial)]
        if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise LtrError(
                f"MLflow {mlflow.__version__} cannot migrate {database()}, which is unchanged: {reason}. "
                "If a newer MLflow wrote it, install that one again."
            )
        with written_aside(original) as kept:
            shutil.copyfile(database(), kept)
    logging.getLogger(__name__).warning("MLflow's database was migrated. The old one is kept as %s.", original)


def _move_default_experiment(path: Path) -> None:
    """Its artifacts would go to the folder in which the template was made."""
    with closing(sqlite3.connect(path)) as connection, connection:
        location = (mlruns_folder() / "artifacts" / "0").as_uri()
        connection.execute("UPDATE experiments SET artifact_location = ?", [location])
