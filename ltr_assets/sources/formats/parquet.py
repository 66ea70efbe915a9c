"""Parquet."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import refuse_wide
from ltr_assets.sources.formats.typed_cells import is_text, to_frame
from ltr_assets.sources.reading import Reading


def read(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    try:
        content = pa.py_buffer(reading.bytes(path))
        about = pq.read_metadata(pa.BufferReader(content))
        refuse_wide(about.schema.names, path)
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        # Repeated values are stored as almost nothing, but take their room once read. Texts are measured before that.
        reading.check_size(path, max(stored, 4 * about.num_rows * about.num_columns))
        texts = [column.path for column in about.schema if column.logical_type.type == "STRING"]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read().flatten()
        reading.check_size(path, sum(_written_out(chunk) for column in table.columns for chunk in column.chunks))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from None
    return to_frame(table.column_names, table.columns, reading.index(path, np.arange(len(table)) + 1))


def _written_out(cells: pa.Array) -> int:
    """The bytes that the cells' texts take once each repeat has a copy of its own."""
    if isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _written_out(cells.flatten())
    if not (isinstance(cells, pa.DictionaryArray) and is_text(cells.dictionary.type)):
        return 0
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
