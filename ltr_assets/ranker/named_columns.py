"""The columns that a request names in `filter` and `fields`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ltr_assets.catalogue.filters import Condition, kind_of_values, read_filter
from ltr_assets.errors import InputError, suggest
from ltr_assets.request import Request
from ltr_assets.sources.cells import CellReader


def conditions_of(
    request: Request, stored_kind: Callable[[str], str | None], known: Iterable[str], cells: Callable[[str], CellReader]
) -> list[Condition]:
    """The request's filter. A column that neither the source nor any given candidate has is refused."""

    def kind_of(column: str, where: str = "The filter") -> str:
        if kind := stored_kind(column):
            return kind
        given = [content[column] for content, _ in (request.candidates or {}).values() if column in content]
        if given or request.candidates == {}:
            return kind_of_values(given)
        raise InputError(f"{where} names {column!r:.80}, which no document has. {suggest(column[:80], known):.300}")

    for column in (request.fields or {}).values():
        kind_of(column, "`fields`")
    return read_filter(request.filter or {}, kind_of, cells)


def passing(records: Sequence[Mapping[str, Any]], conditions: list[Condition]) -> np.ndarray:
    """Marks the records for which all the conditions hold."""
    marks = [one.holds(one.cells(record.get(one.column) for record in records)) for one in conditions]
    return np.logical_and.reduce([np.ones(len(records), bool), *marks])
