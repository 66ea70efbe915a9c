"""Finds past queries that are spelled like a query, by their runs of three letters. It needs no encoder."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from ltr_assets.files import read_json, write_json
from ltr_assets.index.arrays import best, load_arrays, offsets_of, save_arrays

NEIGHBOURS = 12
_MOST_LETTERS = 60
# A run that this many queries have tells little, so only the first ones are kept. That bounds a search's work.
_MOST_POSTINGS = 500


def trigrams(query: str) -> list[str]:
    """Spaces do not count, so `gears of war 3` and `gearsofwar3` are alike."""
    letters = f" {query.replace(' ', '')[:_MOST_LETTERS]} "
    return list(dict.fromkeys(letters[start : start + 3] for start in range(len(letters) - 2)))


def index_queries(folder: Path, queries: Sequence[str]) -> None:
    """`queries` are in the order in which they became known, so that those of any past time come first."""
    postings: dict[str, list[int]] = defaultdict(list)
    sizes = np.zeros(len(queries), np.float32)
    for number, query in enumerate(queries):
        grams = trigrams(query)
        sizes[number] = len(grams)
        for gram in grams:
            if len(found := postings[gram]) < _MOST_POSTINGS:
                found.append(number)
    offsets = offsets_of(np.array([len(found) for found in postings.values()], np.int64))
    save_arrays(folder, sizes=sizes, offsets=offsets, postings=np.fromiter(chain(*postings.values()), np.int32))
    write_json(folder / "trigrams.json", list(postings))


class SimilarQueries:
    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self._sizes, postings, offsets = arrays["sizes"], arrays["postings"], arrays["offsets"].tolist()
        ranges = zip(read_json(folder / "trigrams.json"), offsets, offsets[1:], strict=False)
        self._postings, self._none = {gram: postings[start:end] for gram, start, end in ranges}, postings[:0]

    def search(self, query: str, known: int, itself: int) -> tuple[np.ndarray, np.ndarray]:
        """The likest among the first `known` queries, without `itself`, and their likeness from 0 to 1."""
        lists = [self._postings.get(gram, self._none) for gram in trigrams(query)]
        if known < len(self._sizes):
            lists = [found[: found.searchsorted(known)] for found in lists]
        lengths = np.array([len(found) for found in lists], np.intp)
        if not lengths.any():
            return self._none, np.empty(0)
        rarity = np.log1p(known / (lengths + 1))
        # Sorting each posting with its trigram in the low bits is several times quicker than an argsort.
        packed = np.sort(np.concatenate(lists).astype(np.int64) << 8 | np.arange(len(lists)).repeat(lengths))
        numbers = packed >> 8
        starts = np.append(0, (numbers[1:] != numbers[:-1]).nonzero()[0] + 1)
        numbers, shared = numbers[starts], np.append(starts[1:], len(packed)) - starts
        covered = np.add.reduceat(rarity[packed & 255], starts) / rarity.sum()
        likeness = np.sqrt(covered * shared / self._sizes[numbers]) * (numbers != itself)
        top = best(likeness, NEIGHBOURS)
        top = top[likeness[top] > 0]
        return numbers[top], likeness[top]
