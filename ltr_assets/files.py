"""Writing files so that a reader sees the whole or nothing, and telling when they changed."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

PARTIAL_PREFIX = ".partial-"
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EBADF)  # as some network file systems answer


@contextmanager
def written_aside(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """A path at which to make a file or folder; it is renamed to `target` if the block succeeds.

    It reaches the disk before its name does, so that a power cut cannot leave it empty. Pass `durable=False` for large
    output that is checked before it is used, and can be made again.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        yield partial
        if durable:
            sync_to_disk(partial)
        try:
            partial.replace(target)
        except OSError:
            # Folders are named by their inputs, so one that another process finished first is as good.
            if not (partial.is_dir() and target.is_dir()):
                raise
        if durable:
            _sync(target.parent)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Wait until a file, or a folder with all that it holds, is on the disk."""
    for one in (*path.rglob("*"), path):
        _sync(one)


def _sync(path: Path) -> None:
    with suppress(PermissionError):  # Windows opens no folder
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        except OSError as error:
            if error.errno not in _CANNOT_SYNC:
                raise
        finally:
            os.close(handle)


def write_json(path: Path, value: Any) -> None:
    with written_aside(path) as partial:
        partial.write_text(json.dumps(value, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_or(path: Path, default: Any) -> Any:
    """For state that can be made again: a file that is missing, empty or cut short gives `default`."""
    try:
        return read_json(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return default


def file_sizes(folder: Path) -> dict[str, int]:
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def link_file(source: Path | str, target: Path | str) -> None:
    """Hard-link a file, or copy it where the file system has no links."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def link_tree(source: Path, target: Path) -> None:
    """Hard-link a folder's files under `target`."""
    shutil.copytree(source, target, copy_function=link_file, dirs_exist_ok=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, *, without: str = "") -> str:
    """A name for a folder's content, leaving out the file `without` and hidden files such as git's."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return digest([(name, file_digest(folder / name)) for name in names if name != without and "/." not in f"/{name}"])


def digest(*values: Any) -> str:
    """A short, stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]
