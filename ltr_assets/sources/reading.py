"""One reading of a data set: its settings, its findings, and the file and line of every row."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import Finding

MAX_COLUMNS = 10_000

_LINES_A_FILE = 2**40
_EXAMPLES = 3
_BLOCK = 2**24


class InvalidData(InputError):
    """Every error of a reading, in one message. `findings` has the warnings too."""

    def __init__(self, message: str, findings: tuple[Finding, ...] = ()) -> None:
        super().__init__(message)
        self.findings = findings


class Reading:
    """Tables are plain frames whose index holds each row's file and line, so that any later step can name them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.findings: list[Finding] = []
        self.notes: dict[str, Any] = {}
        self.renamed: dict[str, str] = {}  # `table.column` to the user's name for it
        self.semicolons: set[Path] = set()  # where 1.234 may be a thousand and more
        self.sparse: set[Path] = set()  # where a feature that is not written is 0
        self.counted_by_row: set[Path] = set()
        self._files: list[Path] = []

    def index(self, path: Path, lines: ArrayLike) -> pd.Index:
        if path not in self._files:
            self._files.append(path)
        return pd.Index(np.asarray(lines, dtype=np.int64) + self._files.index(path) * _LINES_A_FILE)

    def file(self, row: int) -> Path:
        return self._files[row // _LINES_A_FILE]

    def line(self, row: int) -> str:
        unit = "row" if self.file(row) in self.counted_by_row else "line"
        return f"{unit} {row % _LINES_A_FILE}"

    def where(self, row: int) -> str:
        return f"{self.file(row)}, {self.line(row)}"

    def error(self, check: str, values: pd.Series, problem: str, remedy: str) -> None:
        """Record that the rows of `values`, if there are any, stop the run."""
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
        first, *others = values.index[:_EXAMPLES]
        shown = [_shown(value) for value in values.iloc[:_EXAMPLES]]
        message = f"{self.where(first)}: {problem}{f': {shown[0]}' if shown[0] else ''}"
        if others:
            places: list[Callable[[int], str]] = [
                self.line if self.file(row) == self.file(first) else self.where for row in others
            ]
            more = (
                f"{place(row)} {value}".strip() for place, row, value in zip(places, others, shown[1:], strict=True)
            )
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
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:g}"
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)
