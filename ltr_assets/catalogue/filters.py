"""A request's `filter`: conditions on the documents' columns, all of which must hold."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.errors import InputError
from ltr_assets.sources.cells import CellReader

MAX_CONDITIONS = 32
MAX_VALUES = 10_000
MAX_VALUE_CHARS = 1000

ARROW_TYPES = {"text": pa.large_string(), "number": pa.float64(), "date": pa.timestamp("us")}
"""The kinds of column that a filter tells apart. A category is text."""

_BOUNDS = {"gt": "greater", "gte": "greater_equal", "lt": "less", "lte": "less_equal"}
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_EXAMPLE = '{"brand": "Acme", "category": ["sofa", "bed"], "price": {"gte": 10, "lt": 500}}'


@dataclass(frozen=True)
class Condition:
    """A value must lie within `bounds`, or else be one of `choices`. None among those stands for a missing value."""

    column: str
    kind: str
    choices: frozenset[Any] = frozenset()
    bounds: tuple[tuple[str, Any], ...] = ()

    def holds(self, cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
        arrow_type = ARROW_TYPES[self.kind]
        cells = pc.cast(cells, arrow_type, safe=False)
        if not self.bounds:
            return np.asarray(pc.is_in(cells, value_set=pa.array(list(self.choices), arrow_type)), bool)
        compared = (pc.call_function(_BOUNDS[name], [cells, pa.scalar(end, arrow_type)]) for name, end in self.bounds)
        return np.logical_and.reduce([np.asarray(result.fill_null(False), bool) for result in compared])

    def cells(self, values: Iterable[Any]) -> pa.Array:
        """Values of any type as cells of this condition's column."""
        reader = CellReader()
        return pa.array([read_or_none(reader, self.kind, value) for value in values], ARROW_TYPES[self.kind])


def check_filter(given: Any) -> dict[str, Any]:
    """The filter, if it has the right shape and is within the limits."""
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise InputError(f"The filter is {given!r:.80}. Give a condition for each column, as in {_EXAMPLE}.")
    if len(given) > MAX_CONDITIONS:
        raise InputError(f"The filter names {len(given):,} columns; the limit is {MAX_CONDITIONS}. Name fewer.")
    if (count := sum(len(wanted) for wanted in given.values() if isinstance(wanted, _LISTS))) > MAX_VALUES:
        raise InputError(f"The filter lists {count:,} values; the limit is {MAX_VALUES:,}. List fewer.")
    return dict(given)


def read_filter(
    given: Mapping[str, Any], kind_of: Callable[[str], str], cells: Callable[[str], CellReader]
) -> list[Condition]:
    """The conditions of a checked filter, with each value read as a cell of its column is."""
    return [_condition(column, kind_of(column), wanted, cells(column)) for column, wanted in given.items()]


def kind_of_values(values: Iterable[Any]) -> str:
    """The kind of a column that no table has."""
    return "number" if all(isinstance(value, Real) for value in values if value is not None) else "text"


def read_or_none(cells: CellReader, kind: str, value: Any) -> Any:
    """The value as a cell of this kind; None if it is missing, or is no such cell."""
    with suppress(InputError):
        return cell if (cell := getattr(cells, kind)(value, "")) == cell else None
    return None


def _condition(column: str, kind: str, wanted: Any, cells: CellReader) -> Condition:
    what = f"The filter on {column!r:.80}"

    def read(value: Any) -> Any:
        if not (value is None or isinstance(value, str | Real | date | np.generic)):
            raise InputError(f"{what} holds {value!r:.80}. Give a value, a list of them or a range, as in {_EXAMPLE}.")
        if isinstance(value, str) and len(value) > MAX_VALUE_CHARS:
            raise InputError(f"{what} has a value of {len(value):,} characters; the limit is {MAX_VALUE_CHARS:,}.")
        return cell if (cell := getattr(cells, kind)(value, what)) == cell else None

    if not isinstance(wanted, Mapping):
        return Condition(column, kind, frozenset(map(read, wanted if isinstance(wanted, _LISTS) else [wanted])))
    if not wanted or any(name not in _BOUNDS for name in wanted):
        raise InputError(f"{what} is {wanted!r:.80}. A range has one or more of {', '.join(_BOUNDS)}.")
    if kind == "text":
        raise InputError(f"{what} is a range, but the column holds text. Give a value, or a list of values.")
    bounds = tuple((name, read(end)) for name, end in wanted.items())
    if any(end is None for _, end in bounds):
        raise InputError(f"{what} has an empty bound. Leave that bound out.")
    return Condition(column, kind, bounds=bounds)
