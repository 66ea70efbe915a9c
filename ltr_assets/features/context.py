"""A request's context, such as its device, and a feature table's values set against the other candidates'."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ltr_assets.catalogue.layout import safe_names
from ltr_assets.event import RankingEvent
from ltr_assets.features.clicks import shrunk_shares
from ltr_assets.features.family import Features, standardised_with_gaps
from ltr_assets.schema import column_kind

_FLAGGED_LEVELS = 8
_PRIOR_CLICKS = 5.0


def context_levels(queries: pd.DataFrame, names: Sequence[str]) -> dict[str, list[str] | None]:
    """For each context column, its commonest values; None for a number."""

    def levels(column: pd.Series) -> list[str]:
        counts = column.dropna().astype("str").value_counts().sort_index().sort_values(ascending=False, kind="stable")
        return counts.index[:_FLAGGED_LEVELS].tolist()

    return {name: None if column_kind(queries[name]) == "number" else levels(queries[name]) for name in names}


class ContextFeatures:
    """Each number, a flag for each common value of a category, and what is clicked more with the `counted` ones."""

    def __init__(self, levels: Mapping[str, list[str] | None], counted: Sequence[str]) -> None:
        self._levels, self._counted, self._safe = levels, counted, safe_names(levels)

    def __call__(self, event: RankingEvent, features: Features) -> Features:
        given, count, built = event.request.context or {}, len(event.candidates), {}
        for name, levels in self._levels.items():
            value, safe = given.get(name), self._safe[name]
            if levels is None:
                built[f"context_{safe}"] = np.full(count, np.nan if value is None else value)
            for place, level in enumerate(levels or (), 1):
                built[f"context{place}_{safe}"] = np.full(count, np.nan if value is None else value == level)
            if event.clicks and name in self._counted and "history_share_document_ever" in features:
                usual = features["history_share_document_ever"]
                clicked = event.clicks.in_context(name, value, event.candidates.ids)[0, -1]
                reference = event.candidates.reference
                shares = shrunk_shares(clicked, np.exp(usual), _PRIOR_CLICKS * max(len(usual[reference]), 1), reference)
                built[f"context_clicks_{safe}"] = np.log(shares) - usual
        return built


def compared(event: RankingEvent, _: Features) -> Features:
    """Each value against the search's other results: a price of 90 is cheap in one search and dear in another."""
    if event.candidates.fields:  # documents with text get this from the family `columns`
        return {}
    # Counts and prices have long tails, which would set the standard score of every other candidate.
    scores = standardised_with_gaps(np.arcsinh(event.candidates.values.T.astype(np.float64)))
    return {f"z_column_{column.name}": score for column, score in zip(event.candidates.columns, scores, strict=True)}
