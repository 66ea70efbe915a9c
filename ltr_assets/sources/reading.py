"""The state kept while a data set is read: its settings, the findings, and the file and line of every row."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltr_assets.config import Settings
from ltr_assets.config.data import DataSettings
from ltr_assets.errors import InputError
from ltr_assets.schema import Finding
from ltr_assets.sources.cells import is_missing
from ltr_assets.sources.inputs import parts_of
from ltr_assets.sources.listing import Listing

_LINES_A_FILE = 2**40
_EXAMPLES = 3
_BLOCK = 2**24
_MOST_GROWTH = 200  # real tables compress about 5 to 20 times
_HARMLESS_BYTES = 250e6


class InvalidData(InputError):
    """Every error of a reading, in one message. `findings` has the warnings too."""

    def __init__(self, message: str, findings: tuple[Finding, ...] = ()) -> None:
        super().__init__(message)
        self.findings = findings


class Reading:
    """Collects what is found while a data set is read.

    The index of every table that is read encodes each row's file and line, so that any step can say where a fault is.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.findings: list[Finding] = []
        self.notes: dict[str, Any] = {}
        self.renamed: dict[str, str] = {}  # `table.column` to the user's name for it
        self.semicolons: set[Path] = set()  # files split by semicolons, in which 1.234 may mean 1234
        self.sparse: set[Path] = set()  # files in which a feature that is not written is 0
        self.partly_graded: set[Path] = set()  # files in which an empty grade means not judged
        self.averaged: set[Path] = set()  # files whose grade was computed from their raters' columns
        self.listing = Listing()
        self.counted_by_row: set[Path] = set()
        self._files: list[Path] = []

    def index(self, path: Path, lines: ArrayLike) -> pd.Index:
        if path not in self._files:
            self._files.append(path)
        return pd.Index(np.asarray(lines, dtype=np.int64) + self._files.index(path) * _LINES_A_FILE)

    def file(self, row: int) -> Path:
        return self._files[row // _LINES_A_FILE]

    def where(self, row: int, *, beside: int | None = None) -> str:
        """`a.csv, line 3`; or only `line 3`, if the row `beside` is in the same file."""
        line = f"{'row' if self.file(row) in self.counted_by_row else 'line'} {row % _LINES_A_FILE}"
        return line if beside is not None and self.file(beside) == self.file(row) else f"{self.file(row)}, {line}"

    def read_as(self, rows: pd.DataFrame | pd.Series, name: str, use: str, *, table: str = "") -> None:
        """List the column `name` of the files that `rows` came from as `use`, such as "number".

        `table` is the table that the column was copied to, where it may have got another name.
        """
        if len(rows):
            self.listing.mark(self.file(rows.index[0]), [self.renamed.get(f"{table}.{name}", name), name], use)

    def leave_out(self, rows: pd.DataFrame | pd.Series, names: Iterable[str], why: str) -> None:
        """List columns as not used. `why` is a few words, such as "text or ids"."""
        for name in names:
            self.read_as(rows, name, f"not used ({why})")

    def trial(self) -> Self:
        """A reading of the same files whose findings do not count, for testing a guess."""
        trial = copy(self)
        trial.findings, trial.notes = [], {}
        return trial

    def error(self, check: str, values: pd.Series, problem: str, remedy: str) -> None:
        """Record an error about the rows of `values`, unless there are none. `raise_errors` raises it later."""
        self._record(check, "error", values, problem, remedy)

    def warn(self, check: str, values: pd.Series, problem: str, outcome: str) -> None:
        self._record(check, "warning", values, problem, outcome)

    def note(self, check: str, message: str) -> None:
        """A warning about a whole file."""
        self.findings.append(Finding(check, "warning", message))

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def _record(
        self, check: str, severity: Literal["error", "warning"], values: pd.Series, problem: str, remedy: str
    ) -> None:
        if values.empty:
            return
        (first, value), *others = ((row, _shown(value)) for row, value in values.iloc[:_EXAMPLES].items())
        message = f"{self.where(first)}: {problem}: {value}" if value else f"{self.where(first)}: {problem}"
        if others:
            more = (f"{self.where(row, beside=first)} {value}".strip() for row, value in others)
            message += f" ({len(values):,} in all; also {', '.join(more)})"
        self.findings.append(Finding(check, severity, f"{message}. {remedy}", len(values)))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep an unreadable file's error and go on, so that all problems are listed at once."""
        try:
            yield
        except InvalidData:
            raise
        except InputError as error:
            self.findings.append(Finding("files_readable", "error", str(error)))

    def raise_errors(self) -> None:
        if errors := list(dict.fromkeys(finding.message for finding in self.findings if finding.severity == "error")):
            listed = errors[0] if len(errors) == 1 else "\n- ".join([f"{len(errors)} problems:", *errors])
            raise InvalidData(listed, tuple(self.findings))

    def bytes(self, path: Path) -> bytes:
        """A file's content, decompressed if its name ends in `.gz`."""
        limit = self.settings.data.max_gigabytes
        try:
            size = path.stat().st_size
            if zipped := path.suffix.lower() == ".gz":
                # Measured before it is kept, so that a file past the limit never fills the memory.
                with gzip.open(path) as file:
                    while (size := file.tell()) <= limit * 1e9 and file.read(_BLOCK):
                        pass
            self.check_size(path, size)
            return gzip.decompress(path.read_bytes()) if zipped else path.read_bytes()
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path} cannot be read: {error}. Copy or export it again.") from None

    def check_size(self, path: Path, size: int) -> None:
        if size > (limit := self.settings.data.max_gigabytes) * 1e9:
            raise InputError(f"{path} holds more than {limit:g} GB. Use a sample, or raise data.max_gigabytes.")
        if size > _HARMLESS_BYTES and limit <= DataSettings().max_gigabytes:
            stored = sum(part.stat().st_size for part in parts_of(path))
            if size > _MOST_GROWTH * stored:
                raise InputError(
                    f"{path} takes {stored / 1e6:,.1f} MB on disk, but {size / 1e6:,.0f} MB once read. Store a text "
                    f"that repeats only once, in a table of documents, or raise data.max_gigabytes above {limit:g}."
                )

    def text(self, path: Path) -> str:
        """A file's text, with every line ending as a line feed."""
        try:
            text = self.bytes(path).decode(self.settings.data.encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: {error.object[error.start : error.end]!r} is not {error.encoding} text. "
                'Save the file as UTF-8, or name its encoding, such as data.encoding = "cp1252" or "utf-16".'
            ) from None
        if (place := text.find("\0")) >= 0:
            line = text.count("\n", 0, place) + 1
            raise InputError(
                f"{path}, line {line}: a NUL character is not text. Remove it, save the file as CSV in UTF-8, "
                'or set data.encoding = "utf-16" if that is what it is.'
            )
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value if len(value) <= 80 else value[:77] + "...")
    if is_missing(value):
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)
