"""What judged queries said of each candidate."""

import numpy as np

from ltr_assets.event import RankingEvent
from ltr_assets.features.family import Features, centre_of, even_hybrid, top_shares
from ltr_assets.index.vectors.search import cosines
from ltr_assets.normalise import unit_length

REPEAT_FEATURES = ("memory_repeat_grade", "memory_repeat_likeness")
_REPEAT_LIKENESS = 0.95


def memory(event: RankingEvent, features: Features) -> Features:
    """Grades from similar judged queries, a document's record over all of them, and what was relevant beside it."""
    candidates, history = event.candidates, event.history
    if history is None:
        return {}
    place, query, grade = history.judgments(candidates.ids)
    relevant = grade > 0

    def per_candidate(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(place, values, minlength=len(candidates))

    meaning, words, regression = history.weights(query)
    likeness = (meaning + words) / 2
    nearest = np.zeros(len(candidates))
    np.maximum.at(nearest, place, likeness * relevant)
    repeat_grade = np.zeros(len(candidates))
    np.maximum.at(repeat_grade, place, grade * (likeness >= _REPEAT_LIKENESS))
    votes = per_candidate(grade * likeness**3)
    shares = votes / (votes[candidates.reference].sum() or 1)

    # Queries that found the hybrid's top results relevant vouch for whatever else they found relevant.
    endorsement = top_shares(candidates.of_reference(even_hybrid(candidates, features)))[place] * relevant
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
        "memory_popularity": np.log1p(relevant_count * 1000 / max(history.query_count, 1)),
        "memory_mean_grade": np.where(judged_count > 0, per_candidate(grade) / np.maximum(judged_count, 1), np.nan),
        "memory_companions": np.sqrt(companions),
        "memory_companion_share": companions / (relevant_count + 2),
        "memory_cosine": cosines(
            candidates.vectors, unit_length(centre_of(candidates, candidates.of_reference(shares, 0)))
        ),
        "memory_familiarity": np.full(len(candidates), history.neighbours.likeness.max(initial=0)),
        "memory_repeat_grade": repeat_grade,
        "memory_repeat_likeness": np.round(nearest, 2) * (repeat_grade > 0),
    }
