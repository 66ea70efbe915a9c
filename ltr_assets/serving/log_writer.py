"""Appending searches and feedback to a folder. `sources/formats/search_log.py` reads them."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import digest
from ltr_assets.sources.server_logs import FORMAT

# A search's id names its file and its offset there, so any worker can check feedback without an index.
_SEARCH_ID = re.compile(r"(?P<file>\d{8}-[0-9a-f]{6})-(?P<offset>[0-9a-f]{1,12})-[0-9a-f]{12}")

_log = logging.getLogger(__name__)


def unlogged_id() -> str:
    return secrets.token_hex(16)


class LogWriter:
    """One file for each day and machine, which all its workers share. Safe across threads and processes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._machine = folder, digest(socket.gethostname())[:6]
        self.problem: str | None = None
        """Why the latest search was not logged."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot log to {folder}: {error.strerror}. Pass another folder as --log.") from None
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot log to {folder}: it is read-only. Pass another folder as --log.")

    def search(self, content: dict[str, Any]) -> str:
        """Append a search and return its id. A full disk loses the line, but does not fail the search."""
        try:
            search_id = self._append("search", lambda place: f"{place}-{secrets.token_hex(6)}", content, sync=False)
        except OSError as error:
            if not self.problem:
                _log.warning("Searches are not being logged to %s: %s", self._folder, error)
            self.problem = str(error)
            return unlogged_id()
        self.problem = None
        return search_id

    def feedback(self, search_id: str, doc_id: str, action: str) -> None:
        """Append a click or a conversion, and return once it is on disk."""
        self._check(search_id, doc_id)
        content = {"doc_id": doc_id, "action": action, "time": datetime.now(UTC)}
        try:
            self._append("feedback", lambda _: search_id, content, sync=True)
        except OSError as error:
            raise LtrError(f"The feedback was not saved: {error.strerror}. Send it again later.") from None

    def _check(self, search_id: str, doc_id: str) -> None:
        unknown = InputError(f"No search with the id {search_id!r:.80} was logged. Send the `search_id` of an answer.")
        if not (parts := _SEARCH_ID.fullmatch(search_id)):
            raise unknown
        try:
            with self._path(parts["file"]).open("rb") as file:
                file.seek(int(parts["offset"], 16))
                search = from_json(file.readline())
        except FileNotFoundError:
            return  # another server logged the search; the reader joins the two
        except ValueError:
            raise unknown from None
        if not isinstance(search, dict) or search.get("search_id") != search_id:
            raise unknown
        if all(result["doc_id"] != doc_id for result in search["results"]):
            raise InputError(f"That search did not return {doc_id!r:.200}. Send the `doc_id` of one of its results.")

    def _path(self, name: str) -> Path:
        return self._folder / f"clicks-{name}.jsonl"

    def _append(self, event: str, id_at: Callable[[str], str], content: dict[str, Any], *, sync: bool) -> str:
        import fcntl  # Windows has none, and can still serve without a log

        name = f"{datetime.now(UTC):%Y%m%d}-{self._machine}"
        with self._path(name).open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            end = file.seek(0, os.SEEK_END)
            # A kill in the middle of a write leaves half a line, which must not swallow this one.
            gap = b"\n" if end and os.pread(file.fileno(), 1, end - 1) != b"\n" else b""
            search_id = id_at(f"{name}-{end + len(gap):x}")
            record = {"log_format": FORMAT, "event": event, "search_id": search_id, **content}
            line = memoryview(gap + to_json(record, inf_nan_mode="null") + b"\n")
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:
                file.truncate(end)
                raise
            fcntl.flock(file, fcntl.LOCK_UN)
            if sync:
                os.fsync(file.fileno())
        return search_id
