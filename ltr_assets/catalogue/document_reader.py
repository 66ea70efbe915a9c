"""Reading the documents that a caller passes in or writes."""

import math
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np

from ltr_assets.catalogue.filters import read_or_none
from ltr_assets.catalogue.layout import MAIN, Layout
from ltr_assets.errors import InputError
from ltr_assets.request import EPOCH
from ltr_assets.sources.cells import CellReader, is_missing

Record = dict[str, Any]
_DAY = timedelta(days=1)


class DocumentReader:
    """Reads each column that the model knows as training read it. `kinds` lists those columns."""

    def __init__(self, layout: Layout, cells: Callable[[str], CellReader]) -> None:
        self._main, self._cells = layout.fields[MAIN], cells
        self.indexed = {column for field in layout.fields.values() for column in field.columns} | {"title", "text"}
        self.indexed |= {column for field in layout.fields.values() for column in field.id_columns} - {"doc_id"}
        """The columns that are matched as text. A change to any other needs no indexing."""
        self.kinds: dict[str, str] = dict.fromkeys(["title", "text", *sorted(self.indexed)], "text")
        self.kinds |= {column.source: column.kind for column in layout.columns if column.kind != "category"}
        self._readers = {name: getattr(cells(name), kind) for name, kind in self.kinds.items()}
        self._places = {column.source: place for place, column in enumerate(layout.columns)}
        self._codes = {column.source: {level: n for n, level in enumerate(column.levels)} for column in layout.columns}

    def typed(self, doc_id: str, content: Mapping[str, Any]) -> Record:
        """The content with the model's columns as text, numbers and dates, and None where one is missing."""
        record = dict(content)
        for name in content.keys() & self._readers.keys():
            try:
                cell = self._readers[name](content[name], "")
            except InputError as error:
                raise InputError(f"`{name}` of {doc_id!r:.80}{error}") from None
            record[name] = cell if cell == cell else None
        return record

    def storable(self, doc_id: str, content: Mapping[str, Any]) -> Record:
        """The content as JSON values that mean the same to every model."""
        typed = self.typed(doc_id, content).items()
        return {name: self._storable(value, f"`{name:.80}` of {doc_id!r:.80}") for name, value in typed}

    def restored(self, columns: Mapping[str, Any], kinds: Mapping[str, str]) -> Record:
        """Stored columns typed by the model's kinds and these. A value that is no longer of its kind is missing."""
        plain = CellReader()
        return {
            name: read_or_none(plain, kind, value) if (kind := self.kinds.get(name) or kinds.get(name)) else value
            for name, value in columns.items()
        }

    def whole(self, doc_id: str, record: Mapping[str, Any]) -> Record:
        """The record with every column that the model reads."""
        whole = {**dict.fromkeys([*self._main.columns, *self.kinds.keys() - {"title", "text"}]), **record}
        if not self._main.text(whole):
            # A model trained on titles alone still reads a document that has only `text`, and the reverse.
            whole[self._main.columns[0]] = whole.get("title") or whole.get("text")
        return whole | {"doc_id": doc_id}

    def differs(self, record: Mapping[str, Any], stored: Mapping[str, Any] | None) -> bool:
        """Whether the document needs to be indexed anew."""
        return stored is None or any(record.get(name) != stored.get(name) for name in self.indexed)

    def fill(self, values: np.ndarray, record: Mapping[str, Any]) -> None:
        """Write the record's columns into one row of `Layout.values`."""
        for name in record.keys() & self._places.keys():
            cell, kind = record[name], self.kinds[name]
            if cell is None or kind == "text":
                cell = self._codes[name].get(cell, math.nan)
            elif kind == "date":
                cell = (cell.replace(microsecond=0) - EPOCH) / _DAY
            values[self._places[name]] = cell

    def _storable(self, value: Any, what: str) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if is_missing(value):
            return None
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, Real):
            number = CellReader().number(value, what)
            return value if isinstance(value, int) else number
        return self._cells("").text(value, what)
