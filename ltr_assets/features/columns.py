"""The documents' own numbers and categories."""

import numpy as np

from ltr_assets.features.classic import authority
from ltr_assets.features.family import Features, standardised
from ltr_assets.retrieval.candidates import Candidates

_FLAGGED_LEVELS = 8


def columns(candidates: Candidates, _: Features) -> Features:
    """Every number and further date, as it is and set against the other candidates; a category's commonest values."""
    features = authority(candidates)
    for column, values in zip(candidates.collection.columns, candidates.values.T, strict=True):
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
                drawn_in[~missing] = standardised(drawn_in[~missing])
            features[f"z_column_{column.name}"] = drawn_in
    return features
