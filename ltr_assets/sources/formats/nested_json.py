"""The rows inside a file that is one JSON object: RRE's ratings, a mapping of grades, or an engine's answer."""

from collections.abc import Iterator
from typing import Any

from ltr_assets.sources.aliases import plain

_RRE_LEVELS = ("topics", "query_groups", "queries")
_VALUE_OF = {"judgments": "relevance", "reviews": "relevance", "candidates": "score"}


def rows_within(whole: dict[str, Any], role: str, known: set[str]) -> list[Any] | None:
    """The table's rows, or None if the object is a single row itself. `known` has the table's column names."""
    if role in _VALUE_OF:
        if rated := list(_rre_rows(whole, {})):
            return rated
        if whole and all(isinstance(part, dict) and _are_numbers(part) for part in whole.values()):
            # {"q1": {"d1": 2}}, as pytrec_eval and ranx keep qrels and runs.
            pairs = ((query, doc_id, value) for query, part in whole.items() for doc_id, value in part.items())
            return [{"query_id": query, "doc_id": doc_id, _VALUE_OF[role]: value} for query, doc_id, value in pairs]
    if any(plain(name) in known for name, value in whole.items() if not isinstance(value, dict | list)):
        return None
    # Solr has its rows in response.docs, and OpenSearch in hits.hits.
    parts = [inner for part in whole.values() for inner in (part.values() if isinstance(part, dict) else [part])]
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _are_numbers(part: dict[str, Any]) -> bool:
    return all(isinstance(value, int | float) for value in part.values())


def _rre_rows(node: Any, inherited: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A query takes the `relevant_documents` of its group, unless it has its own."""
    if not isinstance(node, dict):
        return
    rated = own if isinstance(own := node.get("relevant_documents"), dict) else inherited
    if isinstance(placeholders := node.get("placeholders"), dict):
        query = placeholders.get("$query") or " ".join(map(str, placeholders.values()))
        for key, value in rated.items():
            if isinstance(value, dict):  # {"d1": {"gain": 3}}
                yield {"query": query, "doc_id": key, "relevance": value.get("gain", value.get("rating"))}
            else:  # {"3": ["d1"]}
                ids = value if isinstance(value, list) else [value]
                yield from ({"query": query, "doc_id": doc_id, "relevance": key} for doc_id in ids)
    for children in filter(lambda part: isinstance(part, list), map(node.get, _RRE_LEVELS)):
        for child in children or []:
            yield from _rre_rows(child, rated)
