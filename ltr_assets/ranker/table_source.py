"""The candidate source of a model that was trained on a ready feature table: the rows that the caller sends."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import compress
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.catalogue.layout import Column
from ltr_assets.errors import InputError
from ltr_assets.event import RankingEvent
from ltr_assets.ranker.named_columns import conditions_of, passing
from ltr_assets.request import EPOCH, Request
from ltr_assets.sources.cells import CellReader
from ltr_assets.sources.columns import plain


class TableSource:
    """`columns` maps each feature, in the model's order, to the name that it had in the user's table."""

    def __init__(self, columns: Mapping[str, str], cells: Callable[[str], CellReader]) -> None:
        self._columns, self._cells = columns, [cells(source) for source in columns.values()]
        self._cells_of = cells
        self._numbers = [Column(source, name, "number", []) for name, source in columns.items()]
        self.columns = [*columns.values(), *columns]

    def event(self, request: Request) -> RankingEvent:
        if request.candidates is None:
            raise InputError(
                "This model was trained on a feature table and has no corpus to search. "
                f"Pass candidates as mappings of `doc_id` and the features: {', '.join(self._columns.values()):.300}."
            )
        records = [content | {"doc_id": doc_id} for doc_id, (content, _) in request.candidates.items()]
        kinds = dict.fromkeys(self.columns, "number") | {"doc_id": "text"}
        if conditions := conditions_of(request, kinds.get, kinds, self._cells_of):
            records = list(compress(records, passing(records, conditions)))
        matrix = np.empty((len(records), len(self._columns)), np.float32)
        for row, record in zip(matrix, records, strict=True):
            what = f"the candidate {record['doc_id']!r:.80}"
            readers = zip(self._names_in(record.keys(), what), self._cells, strict=True)
            row[:] = [_feature(record[name], name, what, cells) for name, cells in readers]
        ids, own = np.array([record["doc_id"] for record in records], object), np.ones(len(records), bool)
        return RankingEvent(request, Candidates(ids, own, self._numbers, matrix, records=records.copy))

    def further(self, first: RankingEvent, taken: Collection[str]) -> None:
        """The caller's rows are all that there is."""

    def follow(self, store: object, renamed: object) -> None:
        """There is no catalogue to keep up to date."""

    def refresh(self) -> None:
        """Likewise."""

    def writable(self) -> NoReturn:
        raise InputError(
            "This model was trained on a feature table and has no catalogue. Pass each candidate with its features."
        )

    def documents(self, doc_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
        return {}

    def ids_with_text(self, texts: Sequence[str]) -> list[str | None]:
        return [None] * len(texts)

    def sample_request(self, query: str) -> Request:
        return Request(query, [])

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        if not isinstance(table, pd.DataFrame) or not table.columns.is_unique:
            raise InputError("Feature rows must come as a DataFrame, each column with a name of its own.")
        chosen = table[self._names_in(table.columns, "the table")]
        written = {
            name: [_feature(cell, name, f"row {row}", cells) for row, cell in enumerate(chosen[name], 1)]
            for (name, kind), cells in zip(chosen.dtypes.items(), self._cells, strict=True)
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


def _feature(value: Any, name: str, what: str, cells: CellReader) -> float:
    """A date counts in days since 1970, as it did in training."""
    if isinstance(value, float) and abs(value) < 1e38:
        return value
    try:
        return cells.number(value, f"`{name}` of {what}")
    except InputError:
        with suppress(InputError):
            moment = cells.date(value, what)
            return (moment - EPOCH) / timedelta(days=1) if moment else np.nan
        raise
