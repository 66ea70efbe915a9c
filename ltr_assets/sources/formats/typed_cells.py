"""Cells that come with types of their own, from JSON, Parquet and spreadsheets."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.sources.reading import Reading


def from_values(values: Sequence[Any]) -> pa.Array:
    """A column of one type; a mixed one becomes text."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([_as_text(value) for value in values], pa.large_string())


def to_frame(
    names: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray], index: pd.Index, reading: Reading
) -> pd.DataFrame:
    """Lists of words become text, and lists of numbers stay as vectors. Other nested columns are left out."""
    flattened = list(zip(names, map(_flat, columns), strict=True))
    kept = [(name, flat) for name, flat in flattened if flat is not None]
    if len(index) and (unusable := ", ".join(name for name, flat in flattened if flat is None)):
        problem = f"columns hold nested or binary values, and are not used: {unusable:.300}"
        reading.note("documents_usable", f"{reading.file(index[0])}: {problem}. Flatten any that matter.")
    if not kept:
        return pd.DataFrame(index=index)
    table = pa.table({str(place): flat for place, (_, flat) in enumerate(kept)})  # names may repeat
    # Nullable integers, since a long id would lose digits as a float.
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.set_axis(index).set_axis([name for name, _ in kept], axis=1)


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _flat(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray | None:
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _flat(column.cast(pa.large_string() if is_text(kind) else kind.value_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        if is_text(kind.value_type):
            return pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        return column if types.is_floating(kind.value_type) or types.is_integer(kind.value_type) else None
    if types.is_nested(kind) or types.is_binary(kind) or types.is_large_binary(kind):
        return None
    if types.is_date(kind):
        return column.cast(pa.timestamp("us"))
    if types.is_boolean(kind) or types.is_duration(kind):
        return column.cast(pa.int64())
    if types.is_decimal(kind) or types.is_null(kind) or types.is_time(kind):
        return column.cast(pa.large_string())
    return column


def _as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return None if value is None else str(value)
