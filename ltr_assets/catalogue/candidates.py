"""A request's candidates, with everything about them that features read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ltr_assets.catalogue.layout import Column, Field
from ltr_assets.index.words.matching import Matches, TermQuery


@dataclass(frozen=True)
class Candidates:
    """Every array has one row a candidate, in falling order of id. The rows of a feature table have no text fields."""

    ids: np.ndarray
    own: np.ndarray
    """Marks the baseline's own candidates: those that BM25, cosine or the caller supplied."""
    columns: Sequence[Column]
    values: np.ndarray
    """One number for each of `columns`, NaN where it is missing."""
    fields: Mapping[str, Field] = field(default_factory=dict)
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    cosine: np.ndarray = field(default_factory=lambda: np.empty(0))
    matches: Callable[[str], Matches] = dict[str, Matches]().__getitem__
    """Where the query's terms occur in one of `fields`."""
    records: Callable[[], Sequence[Mapping[str, Any]]] = tuple
    """The documents' columns by name, None where a value is missing."""
    unknown: Sequence[str] = ()
    """Ids that the caller gave and the catalogue lacks. They have no row."""
    reference: np.ndarray | slice = field(default_factory=lambda: slice(None))
    """The rows that a feature may compare a candidate with, as a mask. By default all."""
    within: "tuple[Candidates, np.ndarray] | None" = None
    """More candidates, among which these get their features, and the rows that these have there."""
    corrected_query: Callable[[], str] = str
    """The query, with its typing errors corrected by the catalogue's words."""
    terms: Callable[[str], TermQuery] = dict[str, TermQuery]().__getitem__
    """The query's terms for one of `fields`."""

    def __len__(self) -> int:
        return len(self.ids)

    def of_reference(self, values: np.ndarray, otherwise: float = -np.inf) -> np.ndarray:
        """The values of the reference rows in their places, and `otherwise` for every other row."""
        return values if isinstance(self.reference, slice) else np.where(self.reference, values, otherwise)

    def column(self, source: str) -> tuple[Column, np.ndarray] | None:
        """The column that has this name in the user's table, with its values."""
        return next(((c, self.values[:, place]) for place, c in enumerate(self.columns) if c.source == source), None)
