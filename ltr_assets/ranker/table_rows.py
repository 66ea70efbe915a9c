"""Feature rows for a request to a model that was trained on a ready feature table."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.ranker.request import FeatureRows, Request
from ltr_assets.ranker.values import as_date, as_number
from ltr_assets.sources.columns import plain


class TableRows:
    """`columns` maps each feature, in the model's order, to the name that it had in the user's table."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns
        self.columns = [*columns.values(), *columns]

    def rows(self, request: Request) -> FeatureRows:
        if request.candidates is None:
            raise InputError(
                "This model was trained on a feature table and has no corpus to search. "
                f"Pass candidates as mappings of `doc_id` and the features: {', '.join(self._columns.values()):.300}."
            )
        matrix = np.empty((len(request.candidates), len(self._columns)), np.float32)
        for row, (doc_id, content) in zip(matrix, request.candidates.items(), strict=True):
            what = f"the candidate {doc_id!r:.80}"
            row[:] = [_feature(content[name], name, what) for name in self._names_in(content.keys(), what)]
        return FeatureRows(np.array(list(request.candidates), object), matrix, np.ones(len(matrix), bool))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        if not isinstance(table, pd.DataFrame) or not table.columns.is_unique:
            raise InputError("Feature rows must come as a DataFrame, each column with a name of its own.")
        chosen = table[self._names_in(table.columns, "the table")]
        written = {
            name: [_feature(cell, name, f"row {row}") for row, cell in enumerate(chosen[name], 1)]
            for name, kind in chosen.dtypes.items()
            if not pd.api.types.is_numeric_dtype(kind)
        }
        return chosen.assign(**written).to_numpy(np.float32, na_value=np.nan)

    def _names_in(self, given: Collection[str], what: str) -> list[str]:
        names = [source if source in given else feature for feature, source in self._columns.items()]
        if absent := [place for place, name in enumerate(names) if name not in given]:
            sources, taken = list(self._columns.values()), set(names)
            spellings = {plain(str(name)): name for name in given if name not in taken}
            for place in absent:
                if plain(source := sources[place]) not in spellings:
                    raise InputError(
                        f"The feature {source!r} is missing from {what}. Add it, as None where it is unknown."
                    )
                names[place] = spellings.pop(plain(source))
        return names


def _feature(value: Any, name: str, what: str) -> float:
    """A date counts in days since 1970, as it did in training."""
    if isinstance(value, float) and abs(value) < 1e38:
        return value
    try:
        return as_number(value, f"`{name}` of {what}")
    except InputError:
        with suppress(InputError):
            if moment := as_date(value, what):
                return (moment - datetime(1970, 1, 1)) / timedelta(days=1)
        raise
