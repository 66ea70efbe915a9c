"""Bounds on the work that a worker takes on: the size of a body, the time to send it, and the queues.

A request waits as raw bytes, and is parsed only when its turn comes, so refusing one costs almost nothing.
"""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltr_assets.serving.guard import WRITE_PATHS, refusal
from ltr_assets.serving.messages import MAX_BODY_BYTES

# A connection stays with the worker that accepted it, which may be one worker for all. Closing some spreads them.
ANSWERS_BETWEEN_CLOSES = 20
_ABANDONED = 499  # nginx's number for it; only /metrics ever shows it
_SMALL_BODY = 4096
# Ranking mostly holds the GIL, so more threads only get in each other's way. Feedback waits for the disk.
_THREADS = {"small": 2, "large": 2, "/documents": 1, "/feedback": 4}


@dataclass(frozen=True)
class Limits:
    """For one worker. `queue` is how many requests of one kind may wait, and `held_bytes` bounds all large bodies."""

    queue: int = 128
    read_seconds: float = 10
    wait_seconds: float = 10
    held_bytes: int = 8 * MAX_BODY_BYTES


def _busy() -> HTTPException:
    return HTTPException(503, "The server is too busy, or is stopping. Try again in a second.", {"Retry-After": "1"})


class _Queue:
    def __init__(self, threads: int, limits: Limits) -> None:
        self._threads, self._room = asyncio.Semaphore(threads), threads + limits.queue
        self._seconds = limits.wait_seconds

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._room:
            raise _busy()
        self._room -= 1
        try:
            async with asyncio.timeout(self._seconds) as patience, self._threads:
                patience.reschedule(None)
                yield
        except TimeoutError:
            raise _busy() from None
        finally:
            self._room += 1


class Admission:
    """Small searches, large ones, documents and feedback each have a queue, so that none holds up another kind."""

    def __init__(self, app: ASGIApp, limits: Limits, among_workers: bool) -> None:
        self._app, self._limits, self._among_workers = app, limits, among_workers
        self._queues = {kind: _Queue(threads, limits) for kind, threads in _THREADS.items()}
        self._held_bytes, self._answered = 0, itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] not in ("POST", "PUT", "DELETE"):
            return await self._app(scope, receive, send)
        try:
            start, *rest = await self._answer(Request(scope, receive))
        except HTTPException as error:
            return await refusal(error.status_code, error.detail, dict(error.headers or {}))(scope, receive, send)
        if self._among_workers and next(self._answered) % ANSWERS_BETWEEN_CLOSES == 0:
            start["headers"] = [*start["headers"], (b"connection", b"close")]
        for message in (start, *rest):
            await send(message)

    async def _answer(self, request: Request) -> list[Message]:
        """The answer is gathered and sent afterwards, so that a client that reads slowly holds no thread."""
        path, answer = request.scope["path"], []

        async def whole_body() -> Message:
            return {"type": "http.request", "body": body}

        async def gather(message: Message) -> None:
            answer.append(message)

        try:
            with ExitStack() as held:
                body = await self._read(request, held)
                write = next(filter(path.startswith, WRITE_PATHS), None)
                kind = write or ("large" if len(body) > _SMALL_BODY or path == "/compare" else "small")
                async with self._queues[kind].turn():
                    # A click is often sent as its page closes, so a write goes ahead although nobody waits.
                    if not write and await request.is_disconnected():
                        raise ClientDisconnect
                    await self._app(request.scope, whole_body, gather)
        except ClientDisconnect:
            raise HTTPException(_ABANDONED, "The client left.") from None
        except asyncio.CancelledError:  # the time to drain is over
            raise _busy() from None
        return answer

    async def _read(self, request: Request, held: ExitStack) -> bytes:
        limits, body = self._limits, bytearray()
        _check_size(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(limits.read_seconds):
                async for chunk in request.stream():
                    body += chunk
                    _check_size(len(body))
                    if len(body) > _SMALL_BODY:
                        self._hold(len(chunk))
                        held.callback(self._hold, -len(chunk))
                        if self._held_bytes > limits.held_bytes:
                            raise _busy()
        except TimeoutError:
            detail = f"The body did not arrive within {limits.read_seconds:g} seconds. Send it again, in smaller parts."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        return bytes(body)

    def _hold(self, size: int) -> None:
        self._held_bytes += size


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        detail = f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB. Send fewer or shorter documents."
        raise HTTPException(413, detail)
