"""Parquet: one file, or a folder of parts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import refuse_wide
from ltr_assets.sources.formats.typed_cells import to_frame
from ltr_assets.sources.inputs import parts_of
from ltr_assets.sources.reading import Reading


def read(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    try:
        if path.is_dir():
            texts = _measured([pq.read_metadata(part) for part in parts_of(path)], path, reading)
            table = pq.read_table(path, read_dictionary=texts).flatten()
        else:
            content = pa.py_buffer(reading.bytes(path))
            texts = _measured([pq.read_metadata(pa.BufferReader(content))], path, reading)
            table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read().flatten()
        reading.check_size(path, sum(_written_out(chunk) for column in table.columns for chunk in column.chunks))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from None
    return to_frame(table.column_names, table.columns, reading.index(path, np.arange(len(table)) + 1), reading)


def _measured(parts: list[pq.FileMetaData], path: Path, reading: Reading) -> list[str]:
    """Refuse a file whose metadata shows it to be too large. Returns its text columns, to be measured once read."""
    for part in parts:
        refuse_wide(part.schema.names, path)
    stored = sum(part.row_group(group).total_byte_size for part in parts for group in range(part.num_row_groups))
    # Repeated values are stored as almost nothing, but take their room once read.
    reading.check_size(path, max(stored, sum(4 * part.num_rows * part.num_columns for part in parts)))
    columns = (column for part in parts[:1] for column in part.schema if column.physical_type == "BYTE_ARRAY")
    return [column.path for column in columns if column.logical_type.type in ("STRING", "NONE")]


def _written_out(cells: pa.Array) -> int:
    """The bytes that the cells' texts take once each repeat has a copy of its own."""
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _written_out(cells.flatten())
    if not isinstance(cells, pa.DictionaryArray) or pa.types.is_primitive(cells.dictionary.type):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
