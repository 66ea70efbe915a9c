"""What judged queries said of each candidate."""

import numpy as np

from ltr_assets.features.family import Features, centre_of, even_hybrid, top_shares
from ltr_assets.index.vectors import cosines, unit_length
from ltr_assets.retrieval.candidates import Candidates


def memory(candidates: Candidates, features: Features) -> Features:
    """Grades from similar judged queries, a document's record over all of them, and what was relevant beside it."""
    search = candidates.search
    judged, neighbours = search.retriever.memory, search.neighbours
    if judged is None or neighbours is None:
        return {}
    # One entry for each visible judgment of a candidate.
    place, query, grade = judged.history(candidates.rows, search.visible)
    relevant = grade > 0

    def per_candidate(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(place, values, minlength=len(candidates))

    slots = np.zeros(len(judged), np.int32)
    slots[neighbours.rows] = np.arange(1, len(neighbours.rows) + 1)
    weights = np.zeros((3, len(neighbours.rows) + 1))
    weights[:, 1:] = neighbours.meaning, neighbours.words, judged.regression_weights(neighbours)
    meaning, words, regression = weights[:, slots[query]]
    likeness = (meaning + words) / 2
    nearest = np.zeros(len(candidates))
    np.maximum.at(nearest, place, likeness * relevant)
    votes = per_candidate(grade * likeness**3)
    shares = votes / (votes.sum() or 1)

    # Queries that found the hybrid's top results relevant vouch for whatever else they found relevant.
    endorsement = top_shares(even_hybrid(candidates, features))[place] * relevant
    companions = np.maximum(per_candidate((np.bincount(query, endorsement)[query] - endorsement) * relevant), 0)
    relevant_count, judged_count = per_candidate(relevant), per_candidate(None)
    return {
        "memory_votes": np.cbrt(votes),
        "memory_share": np.sqrt(shares),
        "memory_regression": per_candidate(grade * regression),
        "memory_meaning": np.sqrt(per_candidate(grade * meaning**4)),
        "memory_words": np.sqrt(per_candidate(grade * words**2)),
        "memory_nearest": nearest,
        "memory_rejections": np.sqrt(per_candidate(~relevant * likeness**2)),
        "memory_popularity": np.log1p(relevant_count * 1000 / max(search.visible_count, 1)),
        "memory_mean_grade": np.where(judged_count > 0, per_candidate(grade) / np.maximum(judged_count, 1), np.nan),
        "memory_companions": np.sqrt(companions),
        "memory_companion_share": companions / (relevant_count + 2),
        "memory_cosine": cosines(candidates.vectors, unit_length(centre_of(candidates, shares))),
        "memory_familiarity": np.full(len(candidates), neighbours.likeness.max(initial=0)),
    }
