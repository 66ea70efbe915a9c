"""Prometheus metrics. No label takes its value from a caller, so their number is bounded."""

import os
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltr_assets.serving.searcher import Searcher

_PATHS = ("/rank", "/compare", "/v1/rerank", "/v2/rerank", "/documents", "/feedback", "/health", "/metrics")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics(Collector):
    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self._registry = searcher, CollectorRegistry()
        # With several workers each writes its counts to a file there, and whichever is asked adds them up.
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        if shared:
            MultiProcessCollector(self._registry)
        own = None if shared else self._registry
        self._requests = Counter("ltr_requests", "Requests answered.", ["path", "status"], registry=own)
        self._seconds = Histogram("ltr_request_seconds", "Time to answer.", ["path"], registry=own, buckets=_SECONDS)
        self._registry.register(self)

    def count(self, path: str, status: int, seconds: float) -> None:
        path = "/documents" if path.startswith("/documents/") else path if path in _PATHS else "other"
        self._requests.labels(path, status).inc()
        self._seconds.labels(path).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        live, log = self._searcher.live, self._searcher.log
        bundle = live.served.ranker.bundle
        model = GaugeMetricFamily("ltr_model_info", "The model that is served.", labels=["dataset", "version"])
        model.add_metric([bundle.about["dataset"], bundle.id], 1)
        yield model
        yield GaugeMetricFamily("ltr_model_stale", "1 while a newer model does not load.", live.problem is not None)
        if log:
            yield GaugeMetricFamily("ltr_log_failing", "1 while searches cannot be logged.", log.problem is not None)

    def text(self) -> bytes:
        return generate_latest(self._registry)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, started = 500, time.perf_counter()

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                self._metrics.count(scope["path"], status, time.perf_counter() - started)
