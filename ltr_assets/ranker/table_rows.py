"""Feature rows for a request to a model that was trained on a ready feature table."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.ranker.request import FeatureRows, Request, as_number


class TableRows:
    """`columns` maps each feature, in the model's order, to the name that it had in the user's table."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns

    def rows(self, request: Request) -> FeatureRows:
        if request.candidates is None:
            raise InputError(
                "This model was trained on a feature table and has no corpus to search. "
                f"Pass candidates as mappings of `doc_id` and the features: {', '.join(self._columns.values()):.300}."
            )
        matrix = np.empty((len(request.candidates), len(self._columns)), np.float32)
        for row, (doc_id, content) in zip(matrix, request.candidates.items(), strict=True):
            given, what = content or {}, f"the candidate {doc_id!r:.80}"
            row[:] = [as_number(given[name], f"`{name}` of {what}") for name in self._names_in(given.keys(), what)]
        return FeatureRows(np.array(list(request.candidates), object), matrix, np.ones(len(matrix), bool))

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        names = self._names_in(table.columns, "the table")
        try:
            return table[names].to_numpy(np.float32, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"A feature column holds something other than numbers: {error}. Correct it.") from None

    def _names_in(self, given: Collection[str], what: str) -> list[str]:
        names = [source if source in given else feature for feature, source in self._columns.items()]
        for name, source in zip(names, self._columns.values(), strict=True):
            if name not in given:
                raise InputError(f"The feature {source!r} is missing from {what}. Add it, as None where it is unknown.")
        return names
