"""Fading counts of clicks for each scope and document, as they stood at chosen times. A scope is a query, say."""

from pathlib import Path

import numpy as np

from ltr_assets.index.arrays import gather, load_arrays, save_arrays

HALF_LIVES = {"1d": 1.0, "10d": 10.0, "ever": np.inf}
MEASURES = ("clicks", "conversions", "examinations")
_RATES = 1 / np.array(list(HALF_LIVES.values()))


def build_tally(
    folder: Path, pairs: np.ndarray, steps: np.ndarray, ages: np.ndarray, amounts: list[np.ndarray], days: np.ndarray
) -> None:
    """Count events up to each of the rising times `days`, in one pass over them in sorted order.

    One element an event: `pairs` is `scope * documents + document`, `steps` numbers the first of `days` that is later
    than the event, and `ages` is how many days later. `amounts` has an array for each of MEASURES.
    """
    from scipy.linalg.lapack import dtbtrs  # slow to import, and ranking does not need it

    entries, entry = np.unique(pairs * len(days) + steps, return_inverse=True)
    pairs, steps = np.divmod(entries, len(days))
    begins = np.diff(pairs, prepend=-1) != 0
    # The first entry stands for a pair that has no event yet.
    save_arrays(folder, pairs=pairs[begins], entries=np.append(-1, (begins.cumsum() - 1) * len(days) + steps))
    pauses = np.maximum(np.diff(days[steps], append=0), 0)
    sums = np.zeros((len(entries) + 1, len(MEASURES), len(_RATES)), np.float32)
    del entries, pairs, steps
    for place, rate in enumerate(_RATES if len(begins) else ()):
        # An entry's sum is its own events plus the faded sum before it: a bidiagonal system, solved in linear time.
        band, faded = np.ones((2, len(begins)), order="F"), np.exp2(-ages * rate)
        band[1] = -np.exp2(-pauses * rate) * ~np.roll(begins, -1)
        for measure, amount in enumerate(amounts):
            if amount.any():
                sums[1:, measure, place] = dtbtrs(band, np.bincount(entry, amount * faded), "L", diag="U")[0]
    save_arrays(folder, sums=sums)


class Tally:
    """Sums come as an array of pair, measure and half-life. `step` numbers one of the times that it was built for."""

    def __init__(self, folder: Path, documents: int, days: np.ndarray) -> None:
        arrays = load_arrays(folder)
        self._pairs, self._entries, self._sums = arrays["pairs"], arrays["entries"], arrays["sums"]
        self._documents, self._days = documents, days

    def at(self, scope: int, documents: np.ndarray, step: int) -> np.ndarray:
        """The sums of these documents in one scope. They are 0 for the scope -1 and for the document -1."""
        wanted = scope * self._documents + documents
        places = self._pairs.searchsorted(wanted)
        known = (self._pairs.searchsorted(wanted, "right") > places) & (documents >= 0)
        return self._summed(np.where(known, places, -1), step)

    def of_scopes(self, scopes: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every document of these scopes: its scope's place among them, its number, and its sums."""
        bounds = self._pairs.searchsorted((scopes[:, None] + (0, 1)).ravel() * self._documents)
        places, lengths = gather(bounds, 2 * np.arange(len(scopes)))
        return np.arange(len(scopes)).repeat(lengths), self._pairs[places] % self._documents, self._summed(places, step)

    def _summed(self, places: np.ndarray, step: int) -> np.ndarray:
        if len(self._days) == 1:  # as in a bundle: each pair has one entry, with nothing to fade
            return self._sums[places + 1]
        first = places * len(self._days)
        entry = self._entries.searchsorted(first + step, "right") - 1
        since = self._entries[entry] - first
        seen = (since >= 0) & (places >= 0)
        fading = np.exp2((self._days[since * seen] - self._days[step])[:, None] * _RATES * seen[:, None])
        return self._sums[entry * seen] * fading[:, None].astype(np.float32)
