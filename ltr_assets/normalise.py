"""Text and vectors in the form that tokenizers and cosines need."""

import numpy as np


def well_formed(text: str) -> str:
    """The text with `?` for each half of a surrogate pair, which JSON can carry and tokenizers refuse."""
    return text.encode(errors="replace").decode()


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Each vector scaled to length 1, as float32. A vector of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], np.float32(1e-12))
