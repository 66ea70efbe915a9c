"""The routes that search and write. They are plain functions, so each runs on a thread."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic_core import PydanticSerializationError, to_json
from starlette.convertors import PathConvertor, register_url_convertor

from ltr_assets.errors import InputError
from ltr_assets.serving import messages
from ltr_assets.serving.examples import example_request
from ltr_assets.serving.rerank import RerankAnswer, RerankRequest, rerank
from ltr_assets.serving.searcher import Searcher
from ltr_assets.serving.side_by_side import side_by_side


class _AnyText(PathConvertor):
    regex = "(?s:.+)"  # `path` stops at a line feed


register_url_convertor("any_text", _AnyText())


def search_routes(searcher: Searcher) -> APIRouter:
    router = APIRouter(tags=["Search"])

    @router.post("/rank", response_model=messages.RankAnswer)
    def rank(request: messages.RankRequest) -> Response:
        """Rank the given candidates, or search the catalogue."""
        return _json(searcher.search(request.arguments()))

    @router.post("/compare", response_model=messages.CompareAnswer)
    def compare(request: messages.CompareRequest) -> Response:
        """The baseline's and the model's results, with the reasons. The page at `/` shows them."""
        return _json(side_by_side(searcher.live.served, request.arguments()))

    @router.post("/v1/rerank", response_model=RerankAnswer)
    def rerank_v1(request: RerankRequest) -> Response:
        """Rank documents in Cohere's protocol."""
        return _json(rerank(searcher, request, "1"))

    @router.post("/v2/rerank", response_model=RerankAnswer)
    def rerank_v2(request: RerankRequest) -> Response:
        """Rank documents in Cohere's protocol."""
        return _json(rerank(searcher, request, "2"))

    @router.get("/model", response_model=messages.ModelAnswer)
    def model() -> Response:
        """The model that is served, and a request that it can rank."""
        served = searcher.live.served
        return _json(served.about() | {"kind": served.ranker.bundle.about["kind"], "example": example_request(served)})

    return router


def write_routes(searcher: Searcher) -> APIRouter:
    router = APIRouter(tags=["Write"])

    @router.put("/documents")
    def put_documents(request: messages.DocumentsRequest) -> messages.Stored:
        """Add or change documents: all of them, or none. The answer comes once the change is on disk."""
        return messages.Stored(stored=searcher.live.served.ranker.put_documents(request.documents))

    @router.delete("/documents/{doc_id:any_text}")
    def delete_document(doc_id: str) -> messages.Deleted:
        """Remove a document. Percent-encode its id."""
        return messages.Deleted(deleted=searcher.live.served.ranker.delete_documents([doc_id]))

    @router.post("/feedback")
    def feedback(request: messages.FeedbackRequest) -> messages.Recorded:
        """Record a click or a conversion on a result. Sending it again changes nothing."""
        if not searcher.log:
            raise InputError("This server keeps no log, so it takes no feedback. Start it with --log FOLDER.")
        searcher.log.feedback(request.search_id, str(request.doc_id), request.action)
        return messages.Recorded()

    return router


def _json(body: dict[str, Any]) -> Response:
    """Checking an answer against its schema would cost more than the ranking of a short list."""
    try:
        return Response(to_json(body, inf_nan_mode="null"), media_type="application/json")
    except PydanticSerializationError:  # the answer repeats some of the caller's text
        raise InputError("A text in the request holds half of a character. Correct its \\u escape.") from None
