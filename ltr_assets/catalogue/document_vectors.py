"""Vectors for documents that are not as the bundle has them."""

import threading
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from ltr_assets.catalogue.catalogue import Catalogue
from ltr_assets.catalogue.layout import MAIN
from ltr_assets.index.encoder.embedding import Encoder
from ltr_assets.index.vectors.cache import VectorCache
from ltr_assets.sources.cells import CellReader, is_missing

REMEMBERED_TEXTS = 20_000

Record = Mapping[str, Any]


class DocumentVectors:
    """`encoder` is None for a model that was trained on supplied vectors."""

    def __init__(self, catalogue: Catalogue, encoder: Encoder | None) -> None:
        self.encoder, self.dimension = encoder, catalogue.dimension
        self._main = catalogue.layout.fields[MAIN]
        self._recent: LRUCache[bytes, np.ndarray] = LRUCache(REMEMBERED_TEXTS)
        self._lock = threading.Lock()

    def is_supplied(self, record: Record) -> bool:
        return not self.encoder and not is_missing(record.get("vector"))

    def of(
        self, records: Sequence[Record], stored: Mapping[str, Record], catalogue: Catalogue, cache: Path | None = None
    ) -> np.ndarray:
        """A vector for each record. One that has the text of its `stored` document keeps that document's vector.

        Encoded texts are kept in the folder `cache`, or else in memory.
        """
        vectors, to_encode = np.empty((len(records), self.dimension), np.float32), {}
        for place, record in enumerate(records):
            doc_id, text = record["doc_id"], self._main.text(record)
            if doc_id in stored and text == self._main.text(stored[doc_id]) and not self.is_supplied(record):
                vectors[place] = catalogue.vectors.take(catalogue.rows_of([doc_id]))[0]
            elif self.encoder:
                to_encode[place] = text
            else:
                why = "has changed text" if doc_id in stored else "is not in the model's corpus"
                what = f"The document {doc_id!r:.80} {why}, so it"
                vectors[place] = CellReader().vector(record.get("vector"), self.dimension, what)
        if self.encoder and (texts := list(to_encode.values())):
            encoded = _through_disk(self.encoder, texts, cache) if cache else self._through_memory(self.encoder, texts)
            vectors[list(to_encode)] = encoded
        return vectors

    def _through_memory(self, encoder: Encoder, texts: list[str]) -> np.ndarray:
        keys = [blake2b(text.encode(), digest_size=16).digest() for text in texts]
        with self._lock:
            found = {key: self._recent[key] for key in keys if key in self._recent}
        if lacking := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            encoded = dict(zip(lacking, map(np.array, encoder.encode(list(lacking.values()), "document")), strict=True))
            found |= encoded
            with self._lock:
                self._recent.update(encoded)
        return np.array([found[key] for key in keys])


def _through_disk(encoder: Encoder, texts: list[str], folder: Path) -> np.ndarray:
    cache = VectorCache(folder, encoder.identity)
    return cache.vectors(texts, "document", lambda chunks: (encoder.encode(chunk, "document") for chunk in chunks))[0]
