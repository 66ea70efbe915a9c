"""Cohere's rerank protocol, which search engines and frameworks already speak."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator
from scipy.special import expit

from ltr_assets.files import digest
from ltr_assets.normalise import well_formed
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.schema import MAX_QUERY_CHARS
from ltr_assets.serving.messages import Candidates, check_flat
from ltr_assets.serving.searcher import Searcher
from ltr_assets.sources.aliases import ALIASES, plain

_ID_KEYS = [plain(name) for name in ALIASES["documents"]["doc_id"]]
# Version 2 takes only strings, and Cohere advises YAML for a document with fields.
_YAML_ID = re.compile(r"^(?:doc_id|id|_id): ['\"]?(.+?)['\"]?$", re.MULTILINE)
_EXAMPLE: dict[str, Any] = {"query": "red sofa", "documents": ["Blue lamp", "Red three-seat sofa"], "top_n": 2}


class RerankRequest(BaseModel):
    """Cohere's other fields, such as `model`, `rank_fields` and `max_tokens_per_doc`, are accepted and ignored."""

    model_config = ConfigDict(strict=True, use_attribute_docstrings=True, json_schema_extra={"examples": [_EXAMPLE]})

    query: str = Field(max_length=MAX_QUERY_CHARS)
    documents: Candidates
    """Texts, ids or objects. One that the catalogue knows, by its id or its text, gets its columns and history."""
    top_n: int | None = Field(None, ge=1)
    return_documents: bool | None = None

    @field_validator("documents")
    @classmethod
    def _flat(cls, documents: list[Any]) -> list[Any]:
        check_flat("documents", documents)
        return documents


class Reranked(BaseModel):
    index: int
    relevance_score: float = Field(ge=0, le=1)
    document: dict[str, Any] | None = None


class RerankAnswer(BaseModel):
    id: str = Field(description="The `search_id` for `POST /feedback`.")
    results: list[Reranked]
    meta: dict[str, Any]


def rerank(searcher: Searcher, request: RerankRequest, api_version: str) -> dict[str, Any]:
    given = [document if isinstance(document, dict) else str(document) for document in request.documents]
    candidates, identified = _candidates(searcher.live.served.ranker, given)
    places: dict[str, list[int]] = {}
    for place, candidate in enumerate(candidates):
        places.setdefault(candidate["doc_id"], []).append(place)
    distinct = [candidates[first] if len(candidates[first]) > 1 else doc_id for doc_id, (first, *_) in places.items()]
    arguments = {"query": request.query, "candidates": distinct, "k": min(request.top_n or len(given), len(distinct))}
    # Nobody could send feedback on a document that has no id, nor could a model learn from it.
    answer = searcher.search(arguments, logged=identified)
    results: list[dict[str, Any]] = [
        {"index": place, "relevance_score": 0.0 if "unknown" in result else float(expit(result.score))}
        for result in answer["results"]
        for place in places[result.doc_id]
    ][: request.top_n]
    for result in results if request.return_documents else ():
        document = given[result["index"]]
        result["document"] = document if isinstance(document, dict) else {"text": document}
    meta: dict[str, Any] = {"api_version": {"version": api_version}, "billed_units": {"search_units": 1}}
    meta |= {"model_version": answer["model_version"]}
    if "unlearned" in answer:
        meta["warnings"] = [answer["unlearned"]]
    return {"id": answer["search_id"], "results": results, "meta": meta}


def _candidates(ranker: BundleRanker, given: list[Any]) -> tuple[list[dict[str, Any]], bool]:
    """Each document with a `doc_id`, and whether any id is a real one and not made from the content."""
    documents = [document if isinstance(document, dict) else _from_text(document) for document in given]
    own_ids = list(map(_own_id, documents))
    texts = [well_formed(str(document.get("text") or document.get("title") or "")) for document in documents]
    known = ranker.documents([own_id or text for own_id, text in zip(own_ids, texts, strict=True)])
    unnamed = [text for own_id, text in zip(own_ids, texts, strict=True) if not own_id and text and text not in known]
    by_text = dict(zip(unnamed, ranker.ids_with_text(unnamed), strict=True)) if unnamed else {}
    candidates, identified = [], False
    for document, own_id, text in zip(documents, own_ids, texts, strict=True):
        stored_id = (own_id or text) if (own_id or text) in known else None if own_id else by_text.get(text)
        content = {key: value for key, value in document.items() if plain(key) not in _ID_KEYS}
        if stored_id:
            # `text` is whatever the engine was set up to send. The model learned from the stored columns.
            content.pop("text", None)
        identified |= bool(stored_id or own_id)
        candidates.append(content | {"doc_id": stored_id or own_id or digest(document)})
    return candidates, identified


def _from_text(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if text.startswith("{") and _own_id(document := json.loads(text)):
            check_flat("documents", [document])
            return dict(document)
    return {"text": text} | ({"doc_id": found[1]} if (found := _YAML_ID.search(text)) else {})


def _own_id(document: dict[str, Any]) -> str | None:
    values = {plain(key): value for key, value in document.items() if type(value) in (str, int) and value != ""}
    return next((well_formed(str(values[key])) for key in _ID_KEYS if key in values), None)
