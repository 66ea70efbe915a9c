"""The routes."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json

from ltr_assets.errors import InputError
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets.serving.guard import Guard, refusal
from ltr_assets.serving.live_model import LiveModel
from ltr_assets.serving.messages import (
    MAX_TEXT_DOCUMENTS,
    CompareAnswer,
    CompareRequest,
    Health,
    RankAnswer,
    RankRequest,
    Refusal,
)
from ltr_assets.serving.monitoring import Measured, Metrics
from ltr_assets.serving.side_by_side import side_by_side

# Ranking mostly holds the GIL, so further threads only get in each other's way.
RANKING_THREADS = 2
# A connection stays with the worker that accepted it, which may be one worker for all. Closing some spreads them.
ANSWERS_BETWEEN_CLOSES = 20

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The body is unreadable, or the Host is not loopback",
        401: "The token is missing or wrong",
        413: "The body is too large",
        422: "The request cannot be ranked",
    }.items()
}


def create_app(live: LiveModel, token: str | None = None, *, among_workers: bool = False) -> FastAPI:
    # Requests that bring documents may take seconds; in a pool of their own they hold up no others.
    quick, slow = ThreadPoolExecutor(RANKING_THREADS), ThreadPoolExecutor(RANKING_THREADS)
    metrics, answered = Metrics(live), itertools.count(1)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with live.following(), quick, slow:
            yield

    app = FastAPIOffline(
        title="ltr serve",
        version="1",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/swagger",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={InputError: _refuse_input, RequestValidationError: _refuse_malformed},
    )
    app.add_middleware(Guard, token=token)
    app.add_middleware(Measured, metrics=metrics)
    # Guard checks the token. This puts it in the schema, so that the docs page can send it.
    bearer = [Security(HTTPBearer(auto_error=False))] if token else []

    async def answer(work: Callable[[BundleRanker, Any], dict[str, Any]], request: RankRequest) -> Response:
        ranker = live.ranker
        documents = sum(isinstance(candidate, dict) for candidate in request.candidates or ())
        if documents > MAX_TEXT_DOCUMENTS and ranker.bundle.about["kind"] == "text":
            raise InputError(f"There are {documents:,} documents; the limit is {MAX_TEXT_DOCUMENTS:,}. Send ids.")
        pool = slow if documents or work is side_by_side else quick
        body = await asyncio.get_running_loop().run_in_executor(pool, work, ranker, request)
        headers = {"Connection": "close"} if among_workers and next(answered) % ANSWERS_BETWEEN_CLOSES == 0 else None
        return Response(to_json(body, inf_nan_mode="null"), headers=headers, media_type="application/json")

    @app.post("/rank", response_model=RankAnswer, responses=_REFUSALS, dependencies=bearer)
    async def rank(request: RankRequest) -> Response:
        """Rank the given candidates, or search the corpus."""
        return await answer(_ranked, request)

    @app.post("/compare", response_model=CompareAnswer, responses=_REFUSALS, dependencies=bearer)
    async def compare(request: CompareRequest) -> Response:
        """The baseline's and the model's results, with the reasons. The page at `/` shows them."""
        return await answer(side_by_side, request)

    @app.get("/health")
    async def health() -> Health:
        return Health(status="ok", model_version=live.ranker.bundle.id, stale=live.problem is not None)

    @app.get("/metrics", response_class=Response, dependencies=bearer)
    def prometheus_metrics() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_POLICY)

    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _ranked(ranker: BundleRanker, request: RankRequest) -> dict[str, Any]:
    results = ranker.rank_query(request.query, request.candidates, request.k, date=request.date, vector=request.vector)
    return {"results": results, "model_version": ranker.bundle.id}


async def _refuse_input(_: Request, error: InputError) -> Response:
    return refusal(422, str(error))


async def _refuse_malformed(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be large or not be valid JSON."""
    first = error.errors()[0]
    place = first["loc"][1:]
    if first["type"] == "value_error":
        return refusal(422, str(first["ctx"]["error"]))
    if first["type"] == "json_invalid" or not place:
        return refusal(422, 'Send a JSON object such as {"query": "..."}, with Content-Type: application/json.')
    return refusal(422, f"{place[0]}: {first['msg']}. See /docs.")
