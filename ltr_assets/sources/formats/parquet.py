"""Parquet."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import refuse_wide
from ltr_assets.sources.formats.typed_cells import to_frame
from ltr_assets.sources.reading import Reading


def read(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(reading.bytes(path)))
        refuse_wide(file.schema.names, path)
        stored = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        # Repeated values are stored as almost nothing, but take their room once read.
        reading.check_size(path, max(stored, 4 * file.metadata.num_rows * file.metadata.num_columns))
        table = file.read().flatten()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Export it again.") from None
    return to_frame(table.column_names, table.columns, reading.index(path, np.arange(len(table)) + 1))
