"""One text field of a collection: term sequences for features, and BM25 postings for retrieval."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from ltr_assets.config.ranking import TextSettings
from ltr_assets.files import read_json, write_json
from ltr_assets.index.arrays import gather, load_arrays, offsets_of, save_arrays
from ltr_assets.index.words.postings import Postings

MINOR = "~"
"""Marks a term that counts only a little, however rare it is, and adds nothing to a length: a stop word."""
_MINOR_WEIGHT = 0.2


class Passages:
    """Several texts as one array of term ids. `owner` says which text each occurrence belongs to.

    A text's `weights`, summed by term, are its unit-length TF-IDF vector.
    """

    def __init__(self, terms: np.ndarray, weights: np.ndarray, lengths: np.ndarray) -> None:
        self.terms, self.weights, self.lengths = terms, weights, lengths
        self.owner = np.arange(len(lengths)).repeat(lengths)

    def mixture(self, shares: np.ndarray, size: int) -> np.ndarray:
        """The sum of the texts' TF-IDF vectors, each scaled by its share."""
        return np.bincount(self.terms, self.weights * shares[self.owner], minlength=size)

    def similarity(self, vector: np.ndarray) -> np.ndarray:
        """The dot product of each text's TF-IDF vector with `vector`."""
        return np.bincount(self.owner, vector[self.terms] * self.weights, minlength=len(self.lengths))

    def replaced(self, positions: np.ndarray, others: "Passages") -> "Passages":
        """These texts with those at `positions` exchanged for `others`."""
        order = np.arange(len(self.lengths))
        order[positions] = len(order) + np.arange(len(positions))
        taken, lengths = gather(offsets_of(np.concatenate([self.lengths, others.lengths])), order)
        terms, weights = np.concatenate([self.terms, others.terms]), np.concatenate([self.weights, others.weights])
        return Passages(terms[taken], weights[taken], lengths)


class TermIndex:
    """The terms of one field. IDF and mean length are fixed at build time, and also score texts passed in later."""

    def __init__(self, folder: Path) -> None:
        about = read_json(folder / "terms.json")
        self._arrays = load_arrays(folder)
        self.vocabulary: dict[str, int] = {term: number for number, term in enumerate(about["vocabulary"])}
        self._bm25_parameters = about["k1"], about["b"], about["mean_length"]

    @classmethod
    def build(cls, texts: Iterable[Sequence[str]], folder: Path, settings: TextSettings, *, searchable: bool) -> Self:
        vocabulary: defaultdict[str, int] = defaultdict()
        vocabulary.default_factory = vocabulary.__len__
        numbers, sizes = array("i"), array("q")
        for text in texts:
            numbers.extend(map(vocabulary.__getitem__, text))
            sizes.append(len(text))
        terms, lengths = np.asarray(numbers, np.int32), np.asarray(sizes, np.int64)
        offsets, count = offsets_of(lengths), len(lengths)
        # The extra last column stands for every term that the collection lacks.
        shape = (count, len(vocabulary) + 1)
        counts = sparse.csr_array((np.ones(len(terms), np.float32), terms, offsets), shape=shape).tocsc()
        counts.sum_duplicates()
        frequency = np.diff(counts.indptr)
        idf = np.log1p((count - frequency + 0.5) / (frequency + 0.5))
        is_minor = np.array([*(term.startswith(MINOR) for term in vocabulary), False])
        lengths = lengths - np.bincount(counts[:, is_minor].indices, counts[:, is_minor].data, count)
        # Empty texts stay out of the mean, or a field that few documents have would always count as long.
        mean_length = float(lengths[lengths > 0].mean()) if lengths.any() else 1.0
        bm25_idf = idf
        if settings.bm25 == "okapi" and len(terms):
            bm25_idf = _okapi_idf(terms, offsets, len(vocabulary), settings)
            mean_length = float(lengths.mean()) or 1.0
        idf, bm25_idf = (np.where(is_minor, _MINOR_WEIGHT * values, values) for values in (idf, bm25_idf))
        arrays = {"terms": terms, "offsets": offsets, "idf": idf, "bm25_idf": bm25_idf}
        arrays["weights"] = _weights_in_blocks(terms, offsets, idf)
        if is_minor.any():
            arrays["is_minor"] = is_minor
        if searchable:
            saturation = _saturation(counts.data, lengths[counts.indices], settings.k1, settings.b, mean_length)
            arrays["impacts"] = (saturation * bm25_idf.repeat(frequency)).astype(np.float32)
            arrays["posting_starts"], arrays["posting_rows"] = counts.indptr, counts.indices.astype(np.int32)
        save_arrays(folder, **arrays)
        about = {"k1": settings.k1, "b": settings.b, "mean_length": mean_length, "vocabulary": list(vocabulary)}
        write_json(folder / "terms.json", about)
        return cls(folder)

    @cached_property
    def postings(self) -> Postings:
        arrays = self._arrays
        return Postings(arrays["posting_starts"], arrays["posting_rows"], arrays["impacts"], len(arrays["offsets"]) - 1)

    def take(self, rows: np.ndarray) -> Passages:
        positions, lengths = gather(self._arrays["offsets"], rows)
        return Passages(self._arrays["terms"][positions].astype(np.intp), self._arrays["weights"][positions], lengths)

    def number(self, text: Iterable[str], unseen: dict[str, int]) -> list[int]:
        """Term ids. Unknown terms get ids past the vocabulary, kept in `unseen` so that query and texts share them."""
        known, size = self.vocabulary, len(self.vocabulary)
        return [known[term] if term in known else unseen.setdefault(term, size + len(unseen)) for term in text]

    def describe(self, texts: Sequence[Sequence[str]], unseen: dict[str, int]) -> Passages:
        """Passages for texts that are not in the index."""
        terms = np.array([number for text in texts for number in self.number(text, unseen)], np.intp)
        lengths = np.array([len(text) for text in texts], np.int64)
        return Passages(terms, _occurrence_weights(terms, lengths, self._arrays["idf"]), lengths)

    def text_lengths(self, passages: Passages) -> np.ndarray:
        """Each text's number of terms, without the minor ones."""
        if (is_minor := self._arrays.get("is_minor")) is None:
            return passages.lengths
        minor = passages.owner[is_minor.take(passages.terms, mode="clip")]
        return passages.lengths - np.bincount(minor, minlength=len(passages.lengths))

    def idf(self, terms: np.ndarray) -> np.ndarray:
        return self._arrays["idf"].take(terms, mode="clip")

    def bm25(self, terms: np.ndarray, repeats: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each text's score. `counts` has a row for each text and a column for each query term."""
        weights = self._arrays["bm25_idf"].take(terms, mode="clip") * repeats
        return (_saturation(counts, lengths[:, None], *self._bm25_parameters) * weights).sum(axis=1)


def _saturation(counts: np.ndarray, lengths: np.ndarray, k1: float, b: float, mean_length: float) -> np.ndarray:
    """BM25's term frequency factor. An empty text counts as one term long, which avoids 0 / 0 where b is 1."""
    return counts / (counts + k1 * (1 - b + b * np.maximum(lengths, 1) / mean_length))


def _okapi_idf(terms: np.ndarray, offsets: np.ndarray, size: int, settings: TextSettings) -> np.ndarray:
    from rank_bm25 import BM25Okapi

    okapi = BM25Okapi([text.tolist() for text in np.split(terms, offsets[1:-1])], k1=settings.k1, b=settings.b)
    unseen = np.log((okapi.corpus_size + 0.5) / 0.5)
    return np.array([*map(okapi.idf.get, range(size)), unseen]) * (settings.k1 + 1)


def _weights_in_blocks(terms: np.ndarray, offsets: np.ndarray, idf: np.ndarray, block: int = 20_000) -> np.ndarray:
    blocks = (offsets[start : start + block + 1] for start in range(0, len(offsets) - 1, block))
    return np.concatenate([_occurrence_weights(terms[part[0] : part[-1]], np.diff(part), idf) for part in blocks])


def _occurrence_weights(terms: np.ndarray, lengths: np.ndarray, idf: np.ndarray) -> np.ndarray:
    owner = np.arange(len(lengths)).repeat(lengths)
    _, pair, counts = np.unique((owner << 32) | terms, return_inverse=True, return_counts=True)
    repeats = counts[pair]
    weights = (1 + np.log(repeats)) * idf.take(terms, mode="clip")
    norms = np.sqrt(np.bincount(owner, weights**2 / repeats, minlength=len(lengths)))
    return (weights / repeats / norms[owner]).astype(np.float32)
