"""The names that other tools give to our columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError, suggest
from ltr_assets.sources.reading import MAX_COLUMNS, Reading

# In order of preference. Case, spaces and punctuation do not count.
_DOC_ID = (
    *("doc_id", "document_id", "corpus_id", "docno", "pid", "passage_id", "product_id", "item_id", "object_id"),
    *("article_id", "did", "sku"),
)
_QUERY_ID = ("query_id", "qid", "topic_id", "topic_number", "q_id")
_QUERY = ("query", "query_text", "user_query", "search_term", "search_query", "question")
_TITLE = ("title", "doc_title", "document_title", "product_title", "product_name", "headline")
_TEXT = (
    *("text", "body", "contents", "content", "passage", "doc_text", "document_text", "abstract", "description"),
    *("product_description", "overview"),
)
_RANK = ("rank", "position", "engine_rank")
_PAIR = {"query_id": _QUERY_ID, "query": _QUERY, "doc_id": (*_DOC_ID, "doc")}
_SPLIT = ("split", "partition")
_GRADE = (
    *("relevance", "relevance_label", "relevance_grade", "label", "judgment", "judgement", "rel", "is_relevant"),
    "grade",
)
_VECTOR = ("vector", "embedding")

ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    "documents": {
        "doc_id": (*_DOC_ID, "id"),
        "title": (*_TITLE, "name"),
        "text": (*_TEXT, "document"),
        "date": ("date", "published", "published_at", "publication_date", "release_date", "created_at", "timestamp"),
        "authority": ("authority", "pagerank"),
        "vector": _VECTOR,
    },
    "queries": {
        "query_id": (*_QUERY_ID, "id", "number"),
        "query": (*_QUERY, "text", "title", "keywords"),
        "date": ("date", "timestamp", "time", "created_at"),
        "split": _SPLIT,
        "vector": _VECTOR,
    },
    "judgments": _PAIR
    | {
        "relevance": (*_GRADE, "rating", "score"),
        "title": _TITLE,
        "text": (*_TEXT, "document"),
        "rank": _RANK,
        "score": ("score",),
        "engine_score": ("engine_score",),
        "split": _SPLIT,
    },
    "candidates": _PAIR | {"rank": _RANK, "score": ("score", "engine_score"), "title": _TITLE, "text": _TEXT},
    "features": _PAIR | {"relevance": _GRADE, "rank": _RANK, "split": _SPLIT},
    "clicks": _PAIR
    | {
        "search_id": ("search_id", "srch_id", "request_id", "impression_id", "session_id"),
        "position": ("position", "rank", "pos"),
        "clicked": ("clicked", "click", "is_click", "is_clicked", "click_bool"),
        "converted": ("converted", "conversion", "purchased", "booking_bool"),
        "date": ("date", "time", "timestamp", "date_time"),
        "title": _TITLE,
        "text": _TEXT,
    },
    "document_vectors": {"doc_id": (*_DOC_ID, "id"), "vector": _VECTOR},
    "query_vectors": {"query_id": (*_QUERY_ID, "id"), "vector": _VECTOR},
}
ALIASES["reviews"] = ALIASES["judgments"]
_SHOWN_COLUMNS = 12


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def known_names(role: str, reading: Reading) -> set[str]:
    """The plain form of every header that means something in this table."""
    return _plain_aliases(role) | {plain(name) for name in reading.settings.data.columns.values()}


@cache
def _plain_aliases(role: str) -> set[str]:
    return {plain(alias) for aliases in ALIASES[role].values() for alias in aliases}


def our_names(header: Sequence[str], role: str, path: Path, reading: Reading) -> list[str]:
    """The header with our name for each column that we know. Others keep theirs, in lower case if all in capitals."""
    names = [name.strip().lower() if name.isupper() else name.strip() for name in header]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}: two columns are named {repeated[0]!r}. Rename or remove one.")
    mapped = _mapping(role, reading)
    free = {plain(name): number for number, name in reversed(list(enumerate(names)))}
    chosen = {ours: free.pop(plain(theirs)) for ours, theirs in mapped.items() if plain(theirs) in free}
    for ours, aliases in ALIASES[role].items():
        if ours not in chosen and (alias := next((name for name in map(plain, aliases) if name in free), None)):
            chosen[ours] = free.pop(alias)
    # A column that has lost its name to a mapped one is kept beside it.
    names = [f"{name}_2" if name in chosen else name for name in names]
    for ours, number in chosen.items():
        if plain(header[number]) != plain(ours):
            reading.renamed[f"{role}.{ours}"] = header[number].strip()
        names[number] = ours
    return names


def inner_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a record's objects, as `size.width` for `{"size": {"width": 2}}`."""
    objects = ((name, part) for name, part in record.items() if isinstance(part, dict))
    return {f"{name}.{key}": value for name, part in objects for key, value in part.items()}


def refuse_wide(header: Sequence[object], path: Path) -> None:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns. Keep those that matter.")


def missing_column(lacking: Sequence[Sequence[str]], columns: Sequence[str], path: Path) -> str:
    wanted = ", and no ".join(" or ".join(map(repr, names)) for names in lacking)
    has = ", ".join(columns[:_SHOWN_COLUMNS]) + (", ..." if len(columns) > _SHOWN_COLUMNS else "")
    return (
        f"{path} has no column {wanted}; it has: {has[:300]}. "
        f'Rename yours, or write {lacking[0][0]} = "your column" under [data.columns] in ltr.toml.'
    )


def _mapping(role: str, reading: Reading) -> dict[str, str]:
    columns = reading.settings.data.columns
    known = {name for names in ALIASES.values() for name in names}
    known |= {f"{table}.{name}" for table in ALIASES for name in known}
    if unknown := [name for name in columns if name not in known]:
        hint = suggest(unknown[0], [name for name in known if ("." in name) == ("." in unknown[0])])
        raise InputError(f"data.columns: {unknown[0]!r} is not one of our columns; ours goes on the left. {hint}")
    general = {ours: theirs for ours, theirs in columns.items() if "." not in ours}
    general = {ours: theirs for ours, theirs in general.items() if ours in ALIASES[role]}
    return general | {ours.partition(".")[2]: theirs for ours, theirs in columns.items() if ours.startswith(f"{role}.")}
