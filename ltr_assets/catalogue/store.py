"""What has changed in a data set's documents, kept on disk apart from every bundle.

There are two kinds of change. A run stores its documents file whole, as a snapshot. A write from Python or HTTP
is one row in SQLite, with the columns that it gave.
"""

import json
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ltr_assets.errors import LtrError

FORMAT = 1
_LOCK_WAIT_SECONDS = 30
_SCHEMA = (
    "CREATE TABLE writes (doc_id TEXT PRIMARY KEY, revision INTEGER NOT NULL, write TEXT NOT NULL)",
    "CREATE INDEX writes_by_revision ON writes (revision)",
    "CREATE TABLE state (revision INTEGER NOT NULL, snapshot TEXT, snapshot_revision INTEGER NOT NULL)",
    "INSERT INTO state VALUES (0, NULL, 0)",
    f"PRAGMA user_version = {FORMAT}",
)


@dataclass
class Write:
    """All that was written to one document. `times` says when each of `columns` was.

    `deleted_at` hides the document's row in the files, so that only columns which were put afterwards remain.
    """

    columns: dict[str, Any] = field(default_factory=dict)
    times: dict[str, float] = field(default_factory=dict)
    deleted_at: float | None = None


@dataclass(frozen=True)
class Changes:
    """The store as it was at `revision`. Unless `is_whole`, `writes` has only those since an earlier revision."""

    revision: int
    snapshot: Path | None
    writes: dict[str, Write]
    is_whole: bool


@dataclass(frozen=True)
class CatalogueStore:
    """Safe across threads and processes. `vector_cache` is where the vectors of changed texts are kept."""

    folder: Path
    vector_cache: Path

    @property
    def _file(self) -> Path:
        return self.folder / "changes.sqlite"

    def snapshot_folder(self, name: str) -> Path:
        return self.folder / "snapshots" / name

    def snapshot(self) -> Path | None:
        """The folder with the documents of the last run."""
        with self._reading() as database:
            name = database.execute("SELECT snapshot FROM state").fetchone()[0] if database else None
        return self.snapshot_folder(name) if name else None

    def changes(self, since: int | None = None) -> Changes:
        """What happened after the revision `since`; or everything, if that is None or the snapshot has changed."""
        with self._reading() as database:
            if not database:
                return Changes(0, None, {}, is_whole=since != 0)
            revision, name, replaced_at = database.execute("SELECT * FROM state").fetchone()
            is_whole = since is None or not replaced_at <= since <= revision
            writes = {} if since == revision else _writes_after(database, 0 if is_whole else since)
        return Changes(revision, self.snapshot_folder(name) if name else None, writes, is_whole)

    def put(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        """Lay these columns over each document. All are on disk when this returns, or none."""
        with self._writing() as (database, revision):
            now = time.time()
            for doc_id, columns in documents.items():
                row = database.execute("SELECT write FROM writes WHERE doc_id = ?", (doc_id,)).fetchone()
                write = Write(**json.loads(row[0])) if row else Write()
                write.columns |= columns
                write.times |= dict.fromkeys(columns, now)
                _save(database, doc_id, revision, write)

    def delete(self, doc_ids: list[str]) -> None:
        with self._writing() as (database, revision):
            for doc_id in doc_ids:
                _save(database, doc_id, revision, Write(deleted_at=time.time()))

    def take_snapshot(self, name: str, remaining: Callable[[dict[str, Write]], dict[str, Write]]) -> None:
        """Switch to the snapshot `name`. Of the writes, `remaining` says what that snapshot does not override."""
        before = self.snapshot()
        with self._writing() as (database, revision):
            writes = remaining(_writes_after(database, 0))
            database.execute("DELETE FROM writes")
            for doc_id, write in writes.items():
                _save(database, doc_id, revision, write)
            database.execute("UPDATE state SET snapshot = ?, snapshot_revision = ?", (name, revision))
        # The one before stays, since a ranker may be about to open it.
        for folder in self.snapshot_folder(name).parent.iterdir():
            if folder not in (before, self.snapshot_folder(name)):
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        """None until something has been written."""
        if not self._file.is_file():
            yield None
            return
        with self._transaction(writes=False) as database:
            yield database if self._has_tables(database) else None

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        with self._transaction(writes=True) as database:
            for statement in () if self._has_tables(database) else _SCHEMA:
                database.execute(statement)
            database.execute("UPDATE state SET revision = revision + 1")
            yield database, database.execute("SELECT revision FROM state").fetchone()[0]

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        try:
            if writes:
                self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._file, _LOCK_WAIT_SECONDS, isolation_level=None)) as database, database:
                # With less than EXTRA, a power cut just after a commit could undo it.
                database.executescript("PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE" if writes else "BEGIN")
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            raise LtrError(
                f"The catalogue's changes in {self._file} cannot be read or written: {error}. "
                "Free some space if the disk is full, or restore the file if it is damaged."
            ) from error

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        if (written := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise LtrError(
                f"{self._file} has format {written}, and this release reads up to {FORMAT}. Upgrade ltr-assets."
            )
        return bool(written)


def _writes_after(database: sqlite3.Connection, revision: int | None) -> dict[str, Write]:
    rows = database.execute("SELECT doc_id, write FROM writes WHERE revision > ?", (revision,))
    return {doc_id: Write(**json.loads(write)) for doc_id, write in rows}


def _save(database: sqlite3.Connection, doc_id: str, revision: int, write: Write) -> None:
    database.execute("REPLACE INTO writes VALUES (?, ?, ?)", (doc_id, revision, json.dumps(vars(write))))
