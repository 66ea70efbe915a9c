"""Documents' vectors found by their text, so that a changed text is never given its old vector."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ltr_assets.index.arrays import load_arrays, save_arrays

_MOST_REMEMBERED = 10_000


class VectorsByText:
    """A text that the folder lacks is encoded, and its vector then kept in memory. Safe across threads."""

    def __init__(self, folder: Path, encode: Callable[[list[str]], np.ndarray]) -> None:
        arrays = load_arrays(folder)
        self._keys, self._rows, self._vectors = arrays["keys"], arrays["rows"], arrays["vectors"]
        self._encode, self._remembered = encode, dict[str, np.ndarray]()

    @staticmethod
    def save(folder: Path, texts: Sequence[str], vectors: np.ndarray) -> None:
        keys, rows = np.unique(_keys_of(texts), return_index=True)
        save_arrays(folder, keys=keys, rows=rows, vectors=vectors)

    def of(self, texts: Sequence[str]) -> np.ndarray:
        keys = _keys_of(texts)
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        vectors, lacking = self._vectors[self._rows[places]], np.flatnonzero(self._keys[places] != keys)
        if len(lacking):
            vectors[lacking] = self._of_new([texts[place] for place in lacking.tolist()])
        return vectors

    def _of_new(self, texts: list[str]) -> list[np.ndarray]:
        # A full memory is replaced, never emptied, since another thread may be reading it.
        if len(remembered := self._remembered) > _MOST_REMEMBERED:
            remembered = self._remembered = {}
        if new := [text for text in dict.fromkeys(texts) if text not in remembered]:
            remembered.update(zip(new, self._encode(new), strict=True))
        return [remembered[text] for text in texts]


def _keys_of(texts: Sequence[str]) -> np.ndarray:
    return np.array([hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16] for text in texts], "S16")
