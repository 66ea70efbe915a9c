"""Cells that come with types of their own, from JSON, Parquet and spreadsheets."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.sources.aliases import plain
from ltr_assets.sources.cells import spelled
from ltr_assets.sources.columns import known_names
from ltr_assets.sources.reading import Reading


def from_values(values: Sequence[Any]) -> pa.Array:
    """The values as an Arrow column. If their types are mixed, all become text, or lists of text if any is a list."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        if not any(isinstance(value, list) for value in values):
            return pa.array([spelled(value) or None for value in values], pa.large_string())
        lists = (value if isinstance(value, list) else [value] for value in values)
        return pa.array([[text for item in items if (text := spelled(item))] for items in lists], pa.list_(pa.string()))


def to_frame(
    names: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray], index: pd.Index, reading: Reading
) -> pd.DataFrame:
    """Lists of words become text, and lists of several numbers stay as vectors. Other nested columns are left out."""
    prose = known_names("documents", reading) | known_names("queries", reading)
    flattened = [
        (name, _flat(column, keeps_order=plain(name) in prose)) for name, column in zip(names, columns, strict=True)
    ]
    kept = [(name, flat) for name, flat in flattened if flat is not None]
    if len(index) and (unusable := [name for name, flat in flattened if flat is None]):
        problem = f"columns hold nested or binary values, and are not used: {', '.join(unusable):.300}"
        reading.note("documents_usable", f"{reading.file(index[0])}: {problem}. Flatten any that matter.")
        for name in unusable:
            reading.listing.skip_column(reading.file(index[0]), name, "nested or binary values")
    if not kept:
        return pd.DataFrame(index=index)
    table = pa.table({str(place): flat for place, (_, flat) in enumerate(kept)})  # names may repeat
    # Nullable integers, since a long id would lose digits as a float.
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.set_axis(index).set_axis([name for name, _ in kept], axis=1)


def _is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_text(kind.value_type)
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _flat(column: pa.Array | pa.ChunkedArray, *, keeps_order: bool) -> pa.Array | pa.ChunkedArray | None:
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _flat(column.cast(pa.large_string() if _is_text(kind) else kind.value_type), keeps_order=keeps_order)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        inner = kind.value_type
        if types.is_nested(inner) or types.is_binary(inner):
            return None
        if (types.is_floating(inner) or types.is_integer(inner)) and pc.max(pc.list_value_length(column)).as_py() != 1:
            return column
        # Solr returns most fields as lists, even those with one value.
        return pa.array([spelled(items, sort=not keeps_order) or None for items in column.to_pylist()], "large_string")
    if types.is_nested(kind) or types.is_binary(kind) or types.is_large_binary(kind):
        return None
    if types.is_date(kind):
        return column.cast(pa.timestamp("us"))
    if types.is_boolean(kind) or types.is_duration(kind):
        return column.cast(pa.int64())
    if types.is_decimal(kind) or types.is_null(kind) or types.is_time(kind):
        return column.cast(pa.large_string())
    return column
