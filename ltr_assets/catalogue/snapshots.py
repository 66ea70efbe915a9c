"""A snapshot is the documents of one run, with their vectors if those were supplied."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ltr_assets.catalogue.catalogue import DOCUMENTS, Catalogue
from ltr_assets.catalogue.changed import ChangedCatalogue
from ltr_assets.catalogue.document_reader import DocumentReader
from ltr_assets.catalogue.document_vectors import DocumentVectors
from ltr_assets.catalogue.filters import ARROW_TYPES
from ltr_assets.catalogue.store import Write
from ltr_assets.catalogue.table import DocumentTable, kinds_of
from ltr_assets.files import digest
from ltr_assets.normalise import unit_length

VECTORS = "vectors.npy"
_VECTORS_COMPARED = 1000
_SAME_VECTOR = 0.99


def snapshot_of(files: Mapping[str, str]) -> str:
    """The name of the snapshot that has a bundle's own documents. `files` has the checksums of the bundle's files."""
    # The last two are their places in a bundle of format 1.
    places = (
        f"catalogue/words/{DOCUMENTS}",
        f"catalogue/vectors/{VECTORS}",
        f"index/{DOCUMENTS}",
        f"vectors/{VECTORS}",
    )
    checksums = [files[place] for place in places if place in files]
    return digest(checksums[:1] if any(name.startswith("encoder/") for name in files) else checksums)


def with_snapshot(
    stored: Catalogue, snapshot: Path, reader: DocumentReader, vectors: DocumentVectors, cache: Path
) -> ChangedCatalogue:
    """A bundle's catalogue with the snapshot's documents in place of its own."""
    table = pq.ParquetFile(snapshot / DOCUMENTS).read()
    doc_ids = np.array(table["doc_id"].to_pylist(), object)
    rows = stored.rows_of(doc_ids)
    before, kinds = stored.table.arrow.take(pa.array(rows, mask=rows < 0)), kinds_of(table.schema)
    # The model cannot read a column that has gone or changed its kind, so for that it keeps the values that it has.
    for name, kind in stored.table.kinds.items():
        if name in reader.kinds and kinds.get(name) != kind:
            table = table.drop_columns([name] if name in kinds else []).append_column(name, before[name])
    differs = rows < 0
    for name in reader.indexed & stored.table.kinds.keys():
        old, new = (pc.cast(side[name], ARROW_TYPES["text"]).fill_null("") for side in (before, table))
        differs |= np.asarray(pc.not_equal(old, new), bool)
    supplied = None if vectors.encoder else _supplied_vectors(stored, snapshot, rows)
    if supplied is not None:
        differs |= (supplied != stored.vectors.take(rows)).any(axis=1)

    records = [reader.whole(record["doc_id"], record) for record in table.filter(differs).to_pylist()]
    if supplied is None:
        added = vectors.of(records, stored.documents(doc_ids[differs]), stored, cache)
    else:
        added = supplied[differs]
    gone = np.delete(stored.ids, rows[rows >= 0])
    values = stored.layout.values(table.select(["doc_id", *(c.source for c in stored.layout.columns)]).to_pandas())
    changed = ChangedCatalogue(stored).without(gone).with_texts(records, added)
    return changed.with_table(DocumentTable(table.schema, lambda: table), doc_ids, values)


def are_alike(stored: Catalogue, rows: np.ndarray, vectors: np.ndarray) -> bool:
    """Whether these vectors seem to come from the model that made the stored ones. `rows` has each one's row, or -1."""
    known = np.flatnonzero(rows >= 0)
    known = known[:: 1 + len(known) // _VECTORS_COMPARED]
    old, new = stored.vectors.take(rows[known]), unit_length(vectors[known])
    return old.shape == new.shape and not (len(old) and np.median(np.vecdot(old, new)) < _SAME_VECTOR)


def remaining_writes(writes: dict[str, Write], before: Path | None, after: Path, saved_at: float) -> dict[str, Write]:
    """What is left of the writes when the snapshot `after`, whose file was saved at `saved_at`, replaces `before`.

    Of a write and a change to the file, the later one wins, column by column.
    """
    if before is None:
        return writes
    old_rows, new_rows, remaining = _records(before, writes), _records(after, writes), {}
    for doc_id, write in writes.items():
        old, new = old_rows.get(doc_id, {}), new_rows.get(doc_id, {})
        is_removed, is_added = bool(old) and not new, bool(new) and not old
        times = {
            name: time
            for name, time in write.times.items()
            if time > saved_at or not (is_removed or (name in new and new[name] != old.get(name)))
        }
        is_overridden = (is_removed or is_added) and (write.deleted_at or 0) <= saved_at
        deleted_at = None if is_overridden else write.deleted_at
        if write.deleted_at and not is_overridden:
            times = write.times  # the file's row stays hidden, so none of its columns can take their place
        if times or deleted_at:
            remaining[doc_id] = Write({name: write.columns[name] for name in times}, times, deleted_at)
    return remaining


def _records(snapshot: Path, doc_ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    if not (wanted := list(doc_ids)):
        return {}
    table = pq.ParquetFile(snapshot / DOCUMENTS).read()
    rows = np.flatnonzero(pc.is_in(table["doc_id"], value_set=pa.array(wanted, table["doc_id"].type)))
    records = table.take(rows).to_pylist()
    if (snapshot / VECTORS).is_file():
        vectors = np.load(snapshot / VECTORS, mmap_mode="r")[rows]
        records = [record | {"vector": vector.tobytes()} for record, vector in zip(records, vectors, strict=True)]
    return {record["doc_id"]: record for record in records}


def _supplied_vectors(stored: Catalogue, snapshot: Path, rows: np.ndarray) -> np.ndarray:
    """The snapshot's vectors. If it has none that this model can use, the bundle's own, and zeros for the rest."""
    if (snapshot / VECTORS).is_file() and are_alike(
        stored, rows, supplied := np.load(snapshot / VECTORS, mmap_mode="r")
    ):
        return np.asarray(supplied)
    return stored.vectors.take(rows) * (rows >= 0)[:, None]
