"""The reasons for a score in plain words, with all forms of one signal added up.

A model reads BM25 as `bm25`, `z_bm25` and `gap_bm25`. Their contributions often cancel, so only the sum means much.
"""

import re
from collections.abc import Mapping
from typing import TypedDict

# The first pattern that matches a whole name wins. `{}` takes the field, column or function that the name holds.
_SIGNALS = {
    "bm25|tfidf_main|coverage_main|phrase|proximity": "Query words in the document",
    "(?:bm25|tfidf|coverage)_(.+)": "Query words in its {}",
    "query_is_id": "The query is its id",
    "character_grams": "Spelling like the query's",
    "cosine|centred_cosine": "Meaning like the query's",
    "hybrid": "Words and meaning together",
    "length_.+": "Length of its text",
    "recency|age|days_behind_newest": "How new it is",
    r"(authority)|(?:column|category\d+)_(.+)": "Its {}",
    "query_length|memory_familiarity|feedback_recency": "The kind of query",
    "memory_popularity|memory_mean_grade": "Its record over all past queries",
    "memory_repeat_.+": "Its grade for this very query",
    "history_query_(?:traffic|likeness)": "The kind of query",
    r"history_\w+_query_\w+": "Its past clicks for this query",
    r"history_\w+_similar_\w+": "Its past clicks for similar queries",
    r"history_\w+_document_\w+": "Its past clicks for all queries",
    "history_new_title_.+": "A title typed for the first time",
    "history_cosine": "Likeness to what was clicked",
    "context_clicks_(.+)": "Its past clicks with this {}",
    r"context\d*_(.+)": "The search's {}",
    "custom_(.+)": "Your function {}",
}
_FAMILIES = {
    "lexical": "Query words in the document",
    "freshness": "How new it is",
    "feedback": "Likeness to the other top results",
    "titles": "The query is its title",
    "memory": "Its record for similar past queries",
    "second_encoder": "Meaning, by the second encoder",
    "cross_encoder": "The cross-encoder's opinion",
}


class Part(TypedDict):
    feature: str
    value: float | None
    contribution: float


class Reason(TypedDict):
    signal: str
    contribution: float
    features: list[Part]


def signal_of(feature: str, families: Mapping[str, str]) -> str:
    """What a feature measures, in plain words. One that has no words of its own goes by its family.

    `families` maps each feature to its family, as a bundle's `about["features"]` does.
    """
    if families.get(feature) == "table":
        return feature
    raw = re.sub("^(z|gap|scaled)_", "", feature)
    for pattern, words in _SIGNALS.items():
        if found := re.fullmatch(pattern, raw):
            return words.format(*filter(None, found.groups()))
    family = families.get(raw) or families.get(feature, raw)
    return _FAMILIES.get(family, family.replace("_", " ").capitalize())


def reasons_by_signal(
    contributions: Mapping[str, float], values: Mapping[str, float | None], families: Mapping[str, str]
) -> list[Reason]:
    """One reason a signal, largest first, each with its features. Together they add up to all the contributions."""
    parts: dict[str, list[Part]] = {}
    for feature, contribution in sorted(contributions.items(), key=lambda item: -abs(item[1])):
        part = Part(feature=feature, value=values.get(feature), contribution=contribution)
        parts.setdefault(signal_of(feature, families), []).append(part)
    reasons = [
        Reason(signal=signal, contribution=sum(part["contribution"] for part in own), features=own)
        for signal, own in parts.items()
    ]
    return sorted(reasons, key=lambda reason: -abs(reason["contribution"]))
