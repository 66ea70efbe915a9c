"""The user's own vectors, in place of the encoder's."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.cells import parse_vector
from ltr_assets.sources.inputs import suffix_of
from ltr_assets.sources.loading import load
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_numbers


def own_vectors(
    table: pd.DataFrame, as_read: pd.DataFrame, files: dict[str, list[Path]], role: str, reading: Reading
) -> np.ndarray | None:
    """One vector for each row of the validated `table`, from a vector file or the raw table `as_read`."""
    key, paths = "doc_id" if role == "document_vectors" else "query_id", files.get(role)
    if paths and suffix_of(paths[0]) == ".npy":
        source, matrix = as_read, _array(paths[0], len(as_read), reading)
    elif paths or "vector" in as_read:
        source = load(paths, role, reading) if paths else as_read
        matrix = _matrix(source, key, reading)
    else:
        return None
    place = pd.Series(np.arange(len(source)), source[key])
    found = table[key].map(place[~place.index.duplicated()])
    reading.error("ids_match", table[key][found.isna()], f"{key} has no vector", "Add one for every row.")
    vectors = matrix[found.fillna(0).to_numpy(int)]
    broken = table[key][~np.isfinite(vectors).all(axis=1)]
    reading.error("values_valid", broken, "a vector has a value that is not finite", "Compute it again.")
    return vectors


def refuse_unpaired(documents: np.ndarray | None, queries: np.ndarray | None, folder: Path) -> None:
    if documents is None and queries is None:
        return
    if documents is None or queries is None:
        lacking = "document" if documents is None else "query"
        raise InputError(f"{folder} has no {lacking} vectors to go with the others. Add {lacking}_vectors.npy.")
    if documents.shape[1] != queries.shape[1]:
        raise InputError(
            f"{folder}: document vectors have {documents.shape[1]} values and query vectors {queries.shape[1]}. "
            "Make both with the same model."
        )


def _array(path: Path, rows: int, reading: Reading) -> np.ndarray:
    try:
        matrix = np.asarray(np.load(io.BytesIO(reading.bytes(path)), allow_pickle=False), dtype=np.float32)
    except (ValueError, TypeError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not an array of numbers ({error}). Save it with numpy.save.") from None
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size:
        raise InputError(
            f"{path} has the shape {matrix.shape}, but its table has {rows:,} rows. Save one vector a row."
        )
    return matrix


def _matrix(source: pd.DataFrame, key: str, reading: Reading) -> np.ndarray:
    if "vector" not in source:
        if not (columns := [as_numbers(source[name], reading) for name in source if name != key]):
            raise InputError(f"{reading.file(source.index[0])} has no column 'vector'. Add it.")
        return np.column_stack(columns).astype(np.float32)
    vectors: list[np.ndarray] = []
    for row, cell in source["vector"].items():
        vector = parse_vector(cell).astype(np.float32)
        if vector.ndim != 1 or not len(vector) or (vectors and len(vector) != len(vectors[0])):
            raise InputError(
                f"{reading.where(row)}: {str(cell)[:40]!r} is not a vector like the others. "
                "Write a list of numbers, of one length in every row."
            )
        vectors.append(vector)
    return np.stack(vectors)
