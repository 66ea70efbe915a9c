"""Files to frames with our column names, one module a format. Values are typed and checked later."""

from pathlib import Path

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import our_names
from ltr_assets.sources.formats import delimited
from ltr_assets.sources.reading import Reading


def read_table(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    frame = delimited.read(reading.text(path), path, role, reading)
    frame = frame.set_axis(our_names([str(name) for name in frame.columns], role, path, reading), axis=1)
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    return frame
