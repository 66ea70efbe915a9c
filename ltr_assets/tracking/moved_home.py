"""Correcting the absolute paths in MLflow's database after LTR_HOME has moved.

This SQL is kept for a promise in docs/retraining.md, that a home can move: no call of MLflow's changes these paths.
"""

import sqlite3
from contextlib import closing

from ltr_assets.files import read_json_or, write_json
from ltr_assets.store.home import mlruns_folder
from ltr_assets.tracking.location import database

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move() -> None:
    record, new = mlruns_folder() / "location.json", mlruns_folder().as_uri()
    old = read_json_or(record, None)
    if old == new:
        return
    if old:
        with closing(sqlite3.connect(database(), timeout=30)) as connection, connection:
            for table, column in _PATH_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column}, :old) = 1",
                    {"old": f"{old}/artifacts/", "new": f"{new}/artifacts/"},
                )
    write_json(record, new)
