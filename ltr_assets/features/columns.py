"""The documents' own numbers and categories."""

import numpy as np

from ltr_assets.features.classic import authority
from ltr_assets.features.family import Features
from ltr_assets.retrieval.candidates import Candidates

_FLAGGED_LEVELS = 8


def columns(candidates: Candidates, _: Features) -> Features:
    """Authority, every further number and date, and a flag for each of a category's commonest values."""
    features = authority(candidates)
    for column, values in zip(candidates.collection.columns, candidates.values.T, strict=True):
        if column.kind == "category":
            for level in range(min(len(column.levels), _FLAGGED_LEVELS)):
                features[f"category{level + 1}_{column.name}"] = np.where(np.isnan(values), np.nan, values == level)
        elif column.source not in ("date", "authority"):
            features[f"column_{column.name}"] = values
    return features
