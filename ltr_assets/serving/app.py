"""The application: the routes behind their guards, the page, and the API docs."""

from collections.abc import AsyncIterator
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

from ltr_assets.errors import InputError, LtrError
from ltr_assets.serving.admission import Admission, Limits
from ltr_assets.serving.examples import with_examples
from ltr_assets.serving.guard import Guard, Tokens, refusal
from ltr_assets.serving.live_model import POLL_SECONDS
from ltr_assets.serving.messages import Health, Refusal
from ltr_assets.serving.monitoring import Measured, Metrics
from ltr_assets.serving.routes import search_routes, write_routes
from ltr_assets.serving.searcher import Searcher
from ltr_assets.threads import repeating

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The body is unreadable, or the Host is not loopback",
        401: "The token is missing or wrong",
        403: "The caller may not write",
        408: "The body came too slowly",
        413: "The body is too large",
        422: "The request cannot be carried out",
        503: "The server is too busy, or cannot write to its disk. Try again after `Retry-After` seconds",
    }.items()
}


def create_app(
    searcher: Searcher, tokens: Tokens | None = None, limits: Limits | None = None, *, among_workers: bool = False
) -> FastAPI:
    live, metrics, tokens = searcher.live, Metrics(searcher), tokens or Tokens()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with repeating(searcher.refresh, POLL_SECONDS):
            yield

    app = FastAPIOffline(
        title="ltr serve",
        version="1",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/swagger",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={
            InputError: _refuse_input,
            LtrError: _refuse_for_now,
            RequestValidationError: _refuse_malformed,
        },
    )
    # The last one added sees a request first.
    app.add_middleware(Admission, limits=limits or Limits(), among_workers=among_workers)
    app.add_middleware(Guard, tokens=tokens)
    app.add_middleware(Measured, metrics=metrics)
    # Guard checks the token. This puts it in the schema, so that the docs page can send it.
    bearer = [Security(HTTPBearer(auto_error=False))] if tokens.search or tokens.write else []
    for router in (search_routes(searcher), write_routes(searcher)):
        app.include_router(router, responses=_REFUSALS, dependencies=bearer)

    @app.get("/health", tags=["Monitor"])
    async def health() -> Health:
        served, stale = live.served, live.problem is not None
        return Health(status="ok", version=served.version, model_version=served.ranker.bundle.id, stale=stale)

    @app.get("/metrics", response_class=Response, dependencies=bearer, tags=["Monitor"])
    def prometheus_metrics() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers=_PAGE_POLICY)

    app.mount("/page", StaticFiles(directory=_PAGE))
    plain_schema = app.openapi
    app.openapi = lambda: with_examples(plain_schema(), live.served)  # type: ignore[method-assign]
    return app


async def _refuse_input(_: Request, error: InputError) -> Response:
    return refusal(422, str(error))


async def _refuse_for_now(_: Request, error: LtrError) -> Response:
    return refusal(503, str(error), {"Retry-After": "5"})


async def _refuse_malformed(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, which may be large or not be valid JSON."""
    first = error.errors()[0]
    place = first["loc"][1:]
    if first["type"] == "value_error":
        return refusal(422, str(first["ctx"]["error"]))
    if first["type"] == "json_invalid" or not place:
        return refusal(422, "Send a JSON object, with Content-Type: application/json. /docs has examples.")
    return refusal(422, f"{place[0]}: {first['msg']}. See /docs.")
