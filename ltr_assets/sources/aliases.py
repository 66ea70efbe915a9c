"""The names that other tools give to our columns."""

import re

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
_RANK = ("rank", "position", "engine_rank", "doc_position")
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
        "doc_id": (*_PAIR["doc_id"], "prop_id", "hotel_id", "listing_id", "url_id", "url"),
        "search_id": ("search_id", "srch_id", "request_id", "impression_id", "session_id"),
        "position": ("position", "rank", "pos"),
        "clicked": ("clicked", "click", "is_click", "is_clicked", "click_bool", "clicks"),
        "impressions": ("impressions", "impression_count"),
        "action": ("action", "event_type", "event_name", "event"),
        "offset": ("offset", "from", "start"),
        "page": ("page", "page_number", "page_num"),
        "converted": ("converted", "conversion", "purchased", "booking_bool", "conversions"),
        "date": (
            "date",
            "time",
            "timestamp",
            "date_time",
            "query_time",
            "search_time",
            "event_time",
            "click_time",
            "created_at",
            "ts",
            "day",
        ),
        "title": _TITLE,
        "text": _TEXT,
    },
    "document_vectors": {"doc_id": (*_DOC_ID, "id"), "vector": _VECTOR},
    "query_vectors": {"query_id": (*_QUERY_ID, "id"), "vector": _VECTOR},
}
ALIASES["must_pass"] = {
    "query": _QUERY,
    "doc_id": _PAIR["doc_id"],
    "worst_rank": ("worst_rank", "max_rank", "worst_rank_allowed", "worst_position", "max_position", "top", *_RANK),
}
ALIASES["reviews"] = ALIASES["judgments"]


def plain(name: str) -> str:
    """A header without case, spaces or punctuation: `Doc ID` becomes `docid`."""
    return re.sub(r"[\W_]+", "", name.casefold())
