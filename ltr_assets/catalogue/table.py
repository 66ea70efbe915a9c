"""The documents' columns as a documents file had them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ltr_assets.catalogue.filters import Condition

_CACHED_CONDITIONS = 64


class DocumentTable:
    """`read` gives the table when it is first needed. `kinds` says which columns are text, numbers and dates."""

    def __init__(self, schema: pa.Schema, read: Callable[[], pa.Table]) -> None:
        self.kinds = kinds_of(schema)
        self._read = read
        self.passing: Callable[[Condition], np.ndarray] = lru_cache(_CACHED_CONDITIONS)(self._passing)
        """Marks the rows for which a condition holds. The array is shared, so copy it to change it."""

    @cached_property
    def arrow(self) -> pa.Table:
        return self._read().combine_chunks()

    def records(self, rows: np.ndarray) -> list[dict[str, Any]]:
        return self.arrow.take(rows).to_pylist()

    def rows_with_text(self, texts: Iterable[str]) -> np.ndarray:
        """The rows that may have one of these among their `spellings`."""
        (hashes, rows), wanted = self._by_text, np.array(list(map(hash, set(texts))), np.int64)
        spans = zip(hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right"), strict=True)
        return np.concatenate([rows[:0], *(rows[start:end] for start, end in spans)])

    @cached_property
    def _by_text(self) -> tuple[np.ndarray, np.ndarray]:
        batches = self.arrow.select([name for name in ("title", "text") if name in self.kinds]).to_batches(10_000)
        records = (record for batch in batches for record in batch.to_pylist())
        pairs = ((hash(text), row) for row, record in enumerate(records) for text in spellings(record))
        hashes, rows = np.fromiter(pairs, np.dtype((np.int64, 2))).T
        order = hashes.argsort()
        return hashes[order], rows[order]

    def _passing(self, condition: Condition) -> np.ndarray:
        if condition.column in self.kinds:
            return condition.holds(self.arrow[condition.column])
        return condition.holds(condition.cells([None])).repeat(len(self.arrow))


def kinds_of(fields: Iterable[pa.Field]) -> dict[str, str]:
    def kind(arrow_type: pa.DataType) -> str:
        is_number = pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type)
        return "date" if pa.types.is_timestamp(arrow_type) else "number" if is_number else "text"

    return {field.name: kind(field.type) for field in fields}


def spellings(document: Mapping[str, Any]) -> set[str]:
    """The texts by which a search engine may name a document: its title, its text, and the two joined."""
    parts = [part for name in ("title", "text") if (part := single_spaced(document.get(name) or ""))]
    return {*parts, " ".join(parts)} - {""}


def single_spaced(text: str) -> str:
    return " ".join(text.split())
