"""The documents' own numbers and categories."""

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import authority
from ltr_assets.features.family import Features, standardised

_FLAGGED_LEVELS = 8


def table(event: RankingEvent, _: Features) -> Features:
    """The columns of a ready feature table, as they are."""
    candidates = event.candidates
    return {column.name: values for column, values in zip(candidates.columns, candidates.values.T, strict=True)}


def columns(event: RankingEvent, _: Features) -> Features:
    """Every number and further date, as it is and set against the other candidates; a category's commonest values."""
    candidates = event.candidates
    features, reference = authority(candidates), np.zeros(len(candidates), bool)
    reference[candidates.reference] = True
    for column, values in zip(candidates.columns, candidates.values.T, strict=True):
        missing = np.isnan(values)
        if column.kind == "category":
            for level in range(min(len(column.levels), _FLAGGED_LEVELS)):
                features[f"category{level + 1}_{column.name}"] = np.where(missing, np.nan, values == level)
        elif column.source != "date":
            if column.source != "authority":
                features[f"column_{column.name}"] = values
            # Counts have long tails, which would set the standard score of every other candidate.
            drawn_in = np.arcsinh((values - column.middle) / column.spread)
            if not missing.all():
                drawn_in[~missing] = standardised(drawn_in[~missing], reference[~missing])
            features[f"z_column_{column.name}"] = drawn_in
    return features
