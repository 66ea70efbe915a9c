"""A bundle's catalogue with changed documents laid over it."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from ltr_assets.catalogue.added import AddedTerms, AddedVectors
from ltr_assets.catalogue.catalogue import Catalogue
from ltr_assets.catalogue.filters import Condition, kind_of_values
from ltr_assets.catalogue.table import DocumentTable, spellings

Record = Mapping[str, Any]
_MOST_CACHED = 64
_LEAST_WASTE = 1000


class ChangedCatalogue(Catalogue):
    """A document whose text has changed gets a new row after the bundle's, and its old row is hidden.

    Each change gives a new catalogue and leaves this one as it is, so a search sees one state from start to end.
    """

    def __init__(self, stored: Catalogue) -> None:
        vars(self).update(vars(stored))
        self._stored = stored
        self._shown = np.ones(len(stored.ids), bool)
        self._table_rows = np.arange(len(stored.ids))
        """Each row's place in `table`, or -1. Only the places of rows that are shown and not written are right."""
        self._added_row_of: dict[str, int] = {}
        self._written: dict[str, Record] = {}
        self._cache: dict[Any, Any] = {}

    @property
    def shown(self) -> np.ndarray | None:
        return self._cached("shown", lambda: None if self._shown.all() else self._shown)

    @property
    def is_wasteful(self) -> bool:
        """Whether most of the added rows have been hidden again."""
        shown = int(self._shown[len(self._stored.ids) :].sum())
        return len(self.ids) - len(self._stored.ids) - shown > max(shown, _LEAST_WASTE)

    def without(self, doc_ids: Sequence[str] | np.ndarray) -> Self:
        changed, rows, gone = self._copy(), self.rows_of(doc_ids), set(doc_ids)
        changed._shown[rows[rows >= 0]] = False
        if not gone.isdisjoint(self._written):
            changed._written = {doc_id: record for doc_id, record in self._written.items() if doc_id not in gone}
        return changed

    def with_texts(self, records: Sequence[Record], vectors: np.ndarray) -> Self:
        """These documents indexed in new rows. `with_written` or `with_table` then gives them their columns."""
        if not records:
            return self
        doc_ids, layout, stored = [record["doc_id"] for record in records], self.layout, self._stored
        changed = self.without(doc_ids)
        changed._added_row_of = self._added_row_of | {doc_id: row for row, doc_id in enumerate(doc_ids, len(self.ids))}
        changed.ids = np.concatenate([self.ids, np.array(doc_ids, object)])
        changed._shown = np.concatenate([changed._shown, np.ones(len(records), bool)])
        changed._table_rows = np.concatenate([self._table_rows, np.full(len(records), -1)])
        changed.values = np.concatenate([self.values, np.full((len(records), len(layout.columns)), np.nan)])
        changed.indexes = {}
        for name, field in layout.fields.items():
            index = self.indexes[name]
            if index is stored.indexes[name]:
                index = AddedTerms(index, stored.ids, searchable=field.searchable)
            texts = [field.terms(layout.analyzer, field.text(record)) for record in records]
            changed.indexes[name] = index.extended(texts, changed.ids)
        index = AddedVectors(stored.vectors, stored.ids) if self.vectors is stored.vectors else self.vectors
        changed.vectors = index.extended(vectors, changed.ids)
        return changed

    def with_table(self, table: DocumentTable, doc_ids: np.ndarray, values: np.ndarray) -> Self:
        """The columns of these known documents taken from another table, row for row."""
        changed, rows = self._with_values(doc_ids, values)
        changed.table, changed._table_rows = table, np.full(len(self.ids), -1)
        changed._table_rows[rows] = np.arange(len(rows))
        return changed

    def with_written(self, records: Mapping[str, Record], values: np.ndarray) -> Self:
        """The columns of these known documents replaced by their records."""
        changed, _ = self._with_values(list(records), values)
        changed._written = {**self._written, **records}
        return changed

    def rows_of(self, doc_ids: Sequence[str] | np.ndarray) -> np.ndarray:
        added, stored = self._added_row_of, self._row_of
        rows = np.array([added.get(doc_id) or stored.get(doc_id, -1) for doc_id in doc_ids], np.intp)
        return np.where(self._shown[rows], rows, -1)

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        ids = self.ids[rows].tolist()
        return rows[sorted(range(len(rows)), key=ids.__getitem__, reverse=True)]

    def documents(self, doc_ids: Sequence[str] | np.ndarray) -> dict[str, dict[str, Any]]:
        rows = self.rows_of([doc_id for doc_id in doc_ids if doc_id not in self._written])
        found = {record["doc_id"]: record for record in self.table.records(self._table_rows[rows[rows >= 0]])}
        return found | {doc_id: dict(self._written[doc_id]) for doc_id in doc_ids if doc_id in self._written}

    def kind_of(self, column: str) -> str | None:
        def of_written() -> str | None:
            values = [record[column] for record in self._written.values() if column in record]
            return kind_of_values(values) if values else None

        return self.table.kinds.get(column) or self._cached(("kind", column), of_written)

    def passing(self, condition: Condition) -> np.ndarray:
        def marked() -> np.ndarray:
            marks = self.table.passing(condition)[self._table_rows]
            rows = self._cached("rows", lambda: self.rows_of(list(self._written)))
            cells = (record.get(condition.column) for record in self._written.values())
            marks[rows] = condition.holds(self._cached(("cells", condition.column), lambda: condition.cells(cells)))
            return marks

        return self._cached(condition, marked)

    def _may_have_text(self, texts: Sequence[str]) -> list[str]:
        def by_text() -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            for doc_id, record in self._written.items():
                for spelling in spellings(record):
                    found.setdefault(spelling, []).append(doc_id)
            return found

        written = self._cached("texts", by_text)
        return super()._may_have_text(texts) + [doc_id for text in set(texts) for doc_id in written.get(text, ())]

    def _with_values(self, doc_ids: Sequence[str] | np.ndarray, values: np.ndarray) -> tuple[Self, np.ndarray]:
        changed, rows = self._copy(), self.rows_of(doc_ids)
        changed.values = np.array(self.values)
        changed.values[rows] = values
        return changed, rows

    def _copy(self) -> Self:
        changed = copy(self)
        changed._shown, changed._cache = self._shown.copy(), {}
        return changed

    def _cached(self, key: Any, make: Any) -> Any:
        cache = self._cache
        if len(cache) > _MOST_CACHED:
            cache = self._cache = {}
        if key not in cache:
            cache[key] = make()
        return cache[key]
