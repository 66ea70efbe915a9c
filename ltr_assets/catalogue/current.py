"""Keeping a loaded bundle's catalogue in step with the store, and writing to that store."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ltr_assets.catalogue.catalogue import Catalogue
from ltr_assets.catalogue.changed import ChangedCatalogue
from ltr_assets.catalogue.document_reader import DocumentReader, Record
from ltr_assets.catalogue.document_vectors import DocumentVectors
from ltr_assets.catalogue.snapshots import with_snapshot
from ltr_assets.catalogue.store import CatalogueStore, Write
from ltr_assets.errors import InputError, LtrError
from ltr_assets.sources.cells import CellReader

LOOK_EVERY_SECONDS = 0.5

_log = logging.getLogger(__name__)


class CurrentCatalogue:
    """`stored` is the bundle's catalogue, and `own_snapshot` the name of the snapshot that would change nothing in it.

    `renamed` gives a document's keys the names of this model's columns.
    """

    def __init__(
        self,
        stored: Catalogue,
        own_snapshot: str,
        store: CatalogueStore,
        reader: DocumentReader,
        vectors: DocumentVectors,
        renamed: Callable[[Mapping[str, Any]], Record],
    ) -> None:
        self._stored, self._own_snapshot, self._store = stored, own_snapshot, store
        self._reader, self._vectors, self._renamed = reader, vectors, renamed
        self._unwritten = self._catalogue = stored
        self._snapshot = own_snapshot
        self._revision: int | None = None
        self._lock, self._looked_at, self._problem = threading.RLock(), 0.0, ""
        self.refresh()

    def get(self) -> Catalogue:
        """The catalogue for one search. It never waits for another thread that is taking in changes."""
        if time.monotonic() - self._looked_at > LOOK_EVERY_SECONDS and self._lock.acquire(blocking=False):
            try:
                self.refresh()
            except (LtrError, OSError) as error:
                if str(error) != self._problem:
                    _log.warning("Searching the catalogue as it last was. %s", error)
                self._problem = str(error)
            finally:
                self._lock.release()
        return self._catalogue

    def refresh(self) -> Catalogue:
        with self._lock:
            self._looked_at, catalogue = time.monotonic(), self._catalogue
            is_wasteful = isinstance(catalogue, ChangedCatalogue) and catalogue.is_wasteful
            changes = self._store.changes(None if is_wasteful else self._revision)
            if (name := changes.snapshot.name if changes.snapshot else self._own_snapshot) != self._snapshot:
                parts = self._reader, self._vectors, self._store.vector_cache
                other = changes.snapshot if name != self._own_snapshot else None
                self._unwritten = with_snapshot(self._stored, other, *parts) if other else self._stored
                self._snapshot = name
            if changes.is_whole:
                catalogue = self._unwritten
            self._catalogue = self._with_writes(catalogue, changes.writes) if changes.writes else catalogue
            self._revision = changes.revision
            return self._catalogue

    def put(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        catalogue, reader = self.refresh(), self._reader
        stored, columns, records = catalogue.documents(list(documents)), {}, []
        for doc_id, content in documents.items():
            columns[doc_id] = self._storable(doc_id, content)
            record = reader.whole(doc_id, stored.get(doc_id, {}) | reader.restored(columns[doc_id], {}))
            if doc_id not in stored and not _has_text(record):
                raise InputError(
                    f"The document {doc_id!r:.80} is not in the catalogue, so it needs a `title` or a `text`. "
                    "Nothing was written."
                )
            records.append(record)
        # This refuses a missing vector, and fills the cache so that no other worker has to encode.
        self._vectors.of(records, stored, catalogue, self._store.vector_cache)
        self._store.put({doc_id: given for doc_id, given in columns.items() if given})
        self.refresh()

    def delete(self, doc_ids: list[str]) -> int:
        known = int((self.refresh().rows_of(doc_ids) >= 0).sum())
        self._store.delete(doc_ids)
        self.refresh()
        return known

    def _storable(self, doc_id: str, content: Mapping[str, Any]) -> Record:
        columns = self._reader.storable(doc_id, {name: value for name, value in content.items() if name != "vector"})
        if self._vectors.is_supplied(content):
            what = f"The document {doc_id!r:.80}"
            columns["vector"] = CellReader().vector(content["vector"], self._vectors.dimension, what).tolist()
        return columns

    def _with_writes(self, catalogue: Catalogue, writes: dict[str, Write]) -> ChangedCatalogue:
        reader, records, supplied = self._reader, {}, {}
        in_files = self._unwritten.documents([doc_id for doc_id, write in writes.items() if not write.deleted_at])
        for doc_id, write in writes.items():
            columns = reader.restored(self._renamed(write.columns), catalogue.table.kinds)
            supplied[doc_id] = columns.pop("vector", None)
            if doc_id in in_files or _has_text(columns):
                records[doc_id] = reader.whole(doc_id, in_files.get(doc_id, {}) | columns)
        shown = catalogue.documents(list(records))
        rewritten = [record for doc_id, record in records.items() if reader.differs(record, shown.get(doc_id))]
        if self._vectors.encoder:
            vectors = self._vectors.of(rewritten, shown, catalogue, self._store.vector_cache)
        else:
            rewritten, vectors = self._with_supplied_vectors(catalogue, records, rewritten, supplied, in_files)
        values = np.empty((len(records), len(catalogue.layout.columns)))
        for row, record in zip(values, records.values(), strict=True):
            reader.fill(row, record)
        changed = catalogue if isinstance(catalogue, ChangedCatalogue) else ChangedCatalogue(catalogue)
        gone = [doc_id for doc_id in writes if doc_id not in records]
        return changed.without(gone).with_texts(rewritten, vectors).with_written(records, values)

    def _with_supplied_vectors(
        self,
        catalogue: Catalogue,
        records: dict[str, Record],
        rewritten: list[Record],
        supplied: dict[str, Any],
        in_files: dict[str, Record],
    ) -> tuple[list[Record], np.ndarray]:
        """The records whose text or vector has changed, with their vectors.

        A document that was written under another model may have no vector that fits. It keeps the one in the files,
        or else gets zeros, and is then found by its words alone.
        """
        doc_ids = list(records)
        vectors = self._unwritten.vectors.take(self._unwritten.rows_of(doc_ids).clip(0))
        for vector, doc_id in zip(vectors, doc_ids, strict=True):
            vector *= doc_id in in_files
            with suppress(InputError):
                vector[:] = CellReader().vector(supplied[doc_id], len(vector), "")
        differs = (vectors != catalogue.vectors.take(catalogue.rows_of(doc_ids).clip(0))).any(axis=1)
        has_new_text = {record["doc_id"] for record in rewritten}
        places = [place for place, doc_id in enumerate(doc_ids) if differs[place] or doc_id in has_new_text]
        return [records[doc_ids[place]] for place in places], vectors[places]


def _has_text(record: Mapping[str, Any]) -> bool:
    return bool(record.get("title") or record.get("text"))
