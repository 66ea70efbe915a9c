"""Each result's rank from 1, however the log counts its positions and pages."""

import numpy as np
import pandas as pd

from ltr_assets.sources.clicks.outcomes import as_written, by_distinct
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_numbers

PINNED = 0
"""The position of a result that stood above a list which counts from 1."""
_MAX_POSITION = 1_000_000


def positions(rows: pd.DataFrame, reading: Reading) -> pd.Series:
    """NaN where a row has no position."""
    if "position" not in rows:
        return pd.Series(np.nan, rows.index, np.float32)

    def convert(cells: pd.Series) -> pd.Series:
        values = as_numbers(cells, reading, "Write the result's rank.")
        wrong = values.notna() & (~values.between(0, _MAX_POSITION) | (values % 1 != 0))
        reading.error("values_valid", cells[wrong], f"{cells.name} is not a rank", "Count from 1, or from 0.")
        return values

    position = by_distinct(as_written(rows, "position", reading), convert).astype(np.float32)
    position = position + counts_from_zero(position)
    if "offset" in rows:
        return past_earlier_pages(position, _whole_numbers(rows["offset"]).fillna(0))
    if (page := page_numbers(rows)) is not None:
        page = (page - min(page.min(), 1)).fillna(0)
        page_size = position[page == 0].max() if page.eq(0).any() else position.max()
        return past_earlier_pages(position, page * page_size)
    return position


def page_numbers(rows: pd.DataFrame) -> pd.Series | None:
    """They are part of the position, and so never a feature. A `page` that holds words names a kind of page."""
    return page if "page" in rows and (page := _whole_numbers(rows["page"])).notna().any() else None


def counts_from_zero(position: pd.Series) -> bool:
    """A list that counts from 0 has about as many first places as second ones. A few zeros are pinned results."""
    return bool(2 * position.eq(0).sum() > position.eq(1).sum())


def past_earlier_pages(position: pd.Series, offset: pd.Series) -> pd.Series:
    """The positions with the results of earlier pages added, if each page counts from the start again."""
    later = (offset > 0) & position.notna()
    restarts = later.any() and (position[later] <= offset[later]).mean() > 0.5
    return (position + offset).astype(position.dtype) if restarts else position


def _whole_numbers(column: pd.Series) -> pd.Series:
    return by_distinct(column, lambda cells: pd.to_numeric(cells.astype("str"), errors="coerce").astype(float))
