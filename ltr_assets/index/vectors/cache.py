"""A cache of vectors by encoder and text, so that no text is encoded twice."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ltr_assets.errors import LtrError
from ltr_assets.files import digest

EncodeChunks = Callable[[list[list[str]]], Iterable[np.ndarray]]

CHUNK_TEXTS = 512
LOCK_WAIT_SECONDS = 600


class VectorCache:
    """One SQLite file for each encoder. Every chunk is a transaction, so a killed run keeps what it had finished."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._path = folder / f"{digest(identity)}.sqlite"

    def vectors(self, texts: Sequence[str], kind: str, encode_chunks: EncodeChunks) -> tuple[np.ndarray, int]:
        """A vector for each text, and how many had to be encoded. With no texts the shape is (0, 0)."""
        rows_of: dict[bytes, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows_of[_key(kind, text)].append(row)
        # In key order a chunk touches a few neighbouring pages of the file, not one page for each text.
        keys = sorted(rows_of)
        vectors = np.empty((0, 0), np.float32)
        with self._database() as database:
            stored = {key for (key,) in _select(database, "key", keys)}
            chunks = _chunks([key for key in keys if key not in stored])
            blocks = encode_chunks([[texts[rows_of[key][0]] for key in chunk] for chunk in chunks]) if chunks else []
            for chunk, block in zip(chunks, blocks, strict=True):
                records = zip(chunk, map(np.ndarray.tobytes, block.astype("<f4").reshape(len(chunk), -1)), strict=True)
                with database:
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", records)
            for key, blob in _select(database, "key, vector", keys):
                vector = np.frombuffer(blob, "<f4")
                if not vectors.size:
                    vectors = np.empty((len(texts), len(vector)), np.float32)
                vectors[rows_of[key]] = vector
        return vectors, len(keys) - len(stored)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")) as database:
                database.executescript(
                    "PRAGMA page_size = 16384; PRAGMA cache_size = -65536;"
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"
                )
                yield database
        except sqlite3.DatabaseError as error:
            raise LtrError(
                f"The vector cache {self._path} failed: {error}. "
                "Free some space if the disk is full, or delete the file if it is damaged; it is rebuilt."
            ) from error


def through_cache(
    folder: Path | None, identity: str, texts: list[str], kind: str, encode: Callable[[list[str]], np.ndarray]
) -> np.ndarray:
    """`encode(texts)`, by way of the cache in `folder` if there is one."""
    if folder is None:
        return encode(texts)
    return VectorCache(folder, identity).vectors(texts, kind, lambda chunks: map(encode, chunks))[0]


def _key(kind: str, text: str) -> bytes:
    return hashlib.sha256(f"{kind}\0{text}".encode(errors="surrogatepass")).digest()[:16]


def _chunks(keys: list[bytes]) -> list[list[bytes]]:
    return [keys[start : start + CHUNK_TEXTS] for start in range(0, len(keys), CHUNK_TEXTS)]


def _select(database: sqlite3.Connection, columns: str, keys: list[bytes]) -> Iterator[tuple[bytes, ...]]:
    for chunk in _chunks(keys):
        yield from database.execute(f"SELECT {columns} FROM vectors WHERE key IN ({','.join('?' * len(chunk))})", chunk)
