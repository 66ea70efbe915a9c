"""The documents' own numbers and categories."""

import numpy as np

from ltr_assets.catalogue.candidates import Candidates
from ltr_assets.event import RankingEvent
from ltr_assets.features.classic import authority
from ltr_assets.features.family import Features, standardised_with_gaps

_FLAGGED_LEVELS = 8


def table(event: RankingEvent, _: Features) -> Features:
    """The columns of a ready feature table, as they are."""
    candidates = event.candidates
    return {column.name: values for column, values in zip(candidates.columns, candidates.values.T, strict=True)}


def columns(event: RankingEvent, _: Features) -> Features:
    """Every number and further date, as it is and set against the other candidates; a category's commonest values."""
    candidates = event.candidates
    features = authority(candidates)
    for column, values, standard in zip(candidates.columns, candidates.values.T, _standard(candidates), strict=True):
        if column.kind == "category":
            levels = np.arange(min(len(column.levels), _FLAGGED_LEVELS))[:, None]
            for number, flags in enumerate(np.where(np.isnan(values), np.nan, values == levels), 1):
                features[f"category{number}_{column.name}"] = flags
        elif column.source != "date":
            if column.source != "authority":
                features[f"column_{column.name}"] = values
            features[f"z_column_{column.name}"] = standard
    return features


def _standard(candidates: Candidates) -> np.ndarray:
    """One row a column. Long tails are drawn in first, or one count would set every other candidate's score."""
    middles, spreads = np.array([(one.middle, one.spread) for one in candidates.columns]).reshape(-1, 2).T[..., None]
    return standardised_with_gaps(np.arcsinh((candidates.values.T - middles) / spreads), candidates.reference)
