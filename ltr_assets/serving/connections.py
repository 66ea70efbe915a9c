"""Closing connections that stall before the application sees a request. uvicorn has no timeout for them."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ltr_assets.serving.admission import Limits

IDLE_SECONDS = 75  # longer than load balancers keep theirs, so that they are the ones to close


class TimedProtocol(HttpToolsProtocol):
    request_seconds = Limits.read_seconds + 2  # a stalled body gets its 408 first
    _closing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_after(IDLE_SECONDS)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._close_after(self.request_seconds)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        # A request that was refused before its body ended has had its answer already.
        self._close_after(IDLE_SECONDS if self.cycle and self.cycle.response_complete else None)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._close_after(None)

    def _close_after(self, seconds: float | None) -> None:
        if self._closing:
            self._closing.cancel()
        self._closing = None if seconds is None else self.loop.call_later(seconds, self.transport.close)
