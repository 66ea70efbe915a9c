"""Which MLflow store is in use. Quick to import."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from ltr_assets.files import digest, read_json, write_json
from ltr_assets.store.home import mlruns_folder, ui_url

ALIAS = "champion"
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def own_uri() -> str | None:
    """The user's store, which takes the place of `mlruns/`."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database() -> Path:
    return mlruns_folder() / "mlflow.db"


def sqlite_uri(path: Path) -> str:
    # A question mark would start the URI's options.
    return f"sqlite:///{quote(str(path)) if re.search('[?%]', str(path)) else path}"


def tracking_uri() -> str:
    return own_uri() or sqlite_uri(database())


def store_id() -> str:
    return digest(without_passwords(uri)) if (uri := own_uri()) else "mlruns"


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def mlflow_url() -> str:
    uri = own_uri() or ""
    return without_passwords(uri).rstrip("/") if uri.startswith(("http://", "https://")) else ui_url("mlflow")


def model_name(dataset: str) -> str:
    return dataset.replace(":", "_")


def has_moved() -> bool:
    return _recorded_root() != mlruns_folder().as_uri()


def follow_move() -> None:
    """The database holds absolute paths, and MLflow has no call that changes them."""
    if not has_moved():
        return
    old, new = _recorded_root(), mlruns_folder().as_uri()
    if old:
        with closing(sqlite3.connect(database(), timeout=30)) as connection, connection:
            for table, column in _PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column}, :old) = 1",
                    {"old": f"{old}/artifacts/", "new": f"{new}/artifacts/"},
                )
    write_json(mlruns_folder() / "location.json", new)


def local_champion(dataset: str) -> str | None:
    """The version that the alias names in `mlruns/`, read without the seconds that importing MLflow takes."""
    try:
        with closing(sqlite3.connect(f"{database().as_uri()}?mode=ro", uri=True)) as connection:
            query = "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = ?"
            row = connection.execute(query, (model_name(dataset), ALIAS)).fetchone()
    except sqlite3.Error:
        return None
    return str(row[0]) if row else None


def _recorded_root() -> str | None:
    path = mlruns_folder() / "location.json"
    return read_json(path) if path.is_file() else None
