"""An exact shortlist from vectors rounded to bytes: a quarter of the memory to scan, and a known bound on the error."""

from typing import Self

import numkong
import numpy as np

from ltr_assets.index.postings import Allowed

_ROWS_AT_ONCE = 8192


class ByteCodes:
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self._codes, self._steps = arrays["codes"], arrays["code_steps"]
        self._longest, self._largest_error = arrays["code_limits"].tolist()

    @classmethod
    def load(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        return cls(arrays) if "codes" in arrays else None

    @staticmethod
    def arrays(vectors: np.ndarray) -> dict[str, np.ndarray]:
        blocks = (_rounded(vectors[start : start + _ROWS_AT_ONCE]) for start in range(0, len(vectors), _ROWS_AT_ONCE))
        codes, steps, errors = map(np.concatenate, zip(*blocks, strict=True))
        return {"codes": codes, "code_steps": steps, "code_limits": np.array([_lengths(vectors).max(), errors.max()])}

    def shortlist(self, vector: np.ndarray, k: int, allowed: Allowed | None) -> np.ndarray | None:
        """Rows in rising order that are sure to hold the `k` nearest; None where no row can be ruled out."""
        if k >= len(self._codes):
            return None
        code, step, error = _rounded(vector)
        scores = np.asarray(numkong.dot(self._codes, code)) * self._steps
        if allowed:
            scores = np.where(allowed(np.arange(len(scores))), scores, -np.inf)
        least = np.partition(scores, -k)[-k]
        if not np.isfinite(least):
            return None
        # By Cauchy-Schwarz: the row's rounding against the query, the query's against the row, and float32's own.
        length, arithmetic = float(_lengths(vector)), len(vector) * 2.0**-22
        slack = (self._largest_error + arithmetic * self._longest) * length
        slack += (self._longest + self._largest_error) * float(error)
        return np.flatnonzero(scores >= least - 2 * slack / float(step))


def _rounded(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each vector as bytes, what one step of them is worth, and the length of what rounding lost."""
    steps = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12) / 127
    codes = np.rint(vectors / steps)
    return codes.astype(np.int8), steps[..., 0], _lengths(vectors - codes * steps)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(vectors, vectors))
