"""One query, as training and serving both present it."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Query:
    """`day` counts from 1970. `split` limits what the memory may show; a live query is treated as a test query.

    `neighbours` are the memory's rows that an earlier search for this very query found, which spares a second one.
    """

    text: str
    vector: np.ndarray
    day: float = math.nan
    split: str = "test"
    neighbours: np.ndarray | None = None
