"""Vectors kept by encoder and text, so that nothing is encoded twice."""

import hashlib
import sqlite3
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
        key_of = {text: _key(kind, text) for text in texts}
        # In key order a chunk touches a few neighbouring pages of the file, not one page for each text.
        distinct = sorted(key_of, key=key_of.__getitem__)
        keys = [key_of[text] for text in distinct]
        places = {text: place for place, text in enumerate(distinct)}
        rows = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))
        # A distinct text's vector goes to its first row, and is copied from there to the repeats.
        first_rows = np.unique(rows, return_index=True)[1]
        vectors = np.empty((0, 0), dtype=np.float32)
        is_missing = np.ones(len(distinct), dtype=bool)

        def fill(indices: list[int], block: np.ndarray) -> None:
            nonlocal vectors
            if not vectors.size:
                vectors = np.empty((len(rows), block.shape[1]), dtype=np.float32)
            vectors[first_rows[indices]] = block
            is_missing[indices] = False

        with self._database() as database:
            for indices, block in _stored(database, keys):
                fill(indices, block)
            missing = np.flatnonzero(is_missing).tolist()
            chunks = [missing[start : start + CHUNK_TEXTS] for start in range(0, len(missing), CHUNK_TEXTS)]
            blocks = encode_chunks([[distinct[index] for index in chunk] for chunk in chunks]) if chunks else []
            for chunk, block in zip(chunks, blocks, strict=True):
                stored = zip(
                    (keys[index] for index in chunk), map(np.ndarray.tobytes, block.astype("<f4")), strict=True
                )
                with database:
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", stored)
                fill(chunk, block)
        repeats = np.flatnonzero(first_rows[rows] != np.arange(len(rows)))
        vectors[repeats] = vectors[first_rows[rows[repeats]]]
        return vectors, len(missing)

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


def _key(kind: str, text: str) -> bytes:
    return hashlib.sha256(f"{kind}\0{text}".encode(errors="surrogatepass")).digest()[:16]


def _stored(database: sqlite3.Connection, keys: list[bytes]) -> Iterator[tuple[list[int], np.ndarray]]:
    """Blocks of the vectors already held, with their positions in `keys`."""
    for start in range(0, len(keys), CHUNK_TEXTS):
        wanted = {key: index for index, key in enumerate(keys[start : start + CHUNK_TEXTS], start)}
        marks = ",".join("?" * len(wanted))
        found = database.execute(f"SELECT key, vector FROM vectors WHERE key IN ({marks})", list(wanted)).fetchall()
        if found:
            block = np.frombuffer(b"".join(vector for _, vector in found), dtype="<f4").reshape(len(found), -1)
            yield [wanted[key] for key, _ in found], block
