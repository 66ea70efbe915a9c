"""The queues and timeouts, over real sockets, in front of an application that works only when it is told to."""

import select
import socket
import threading
from contextlib import ExitStack, contextmanager

from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from ltr_assets.serving.admission import Admission, Limits
from ltr_assets.serving.connections import TimedProtocol
from ltr_assets_tests.servers import on_a_thread, wait_until


@contextmanager
def held_server(**limits):
    """`send` opens a connection with one request. A request under /rank or /feedback ends once `go` is set."""
    go, begun = threading.Event(), []

    def work(request):
        begun.append(request.url.path)
        if request.url.path.startswith(("/rank", "/feedback")):
            go.wait(60)
        return Response()

    app = Admission(Starlette(routes=[Route("/{path:path}", work, methods=["GET", "POST"])]), Limits(**limits), False)
    with on_a_thread(app) as served, ExitStack() as sockets:

        def send(path, body=b"", length=None, end="\r\n"):
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", served.port), 60))
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}\r\n{end}"
            connection.sendall(head.encode() + body)
            served.text("/health")  # answered after the server has read that request
            return connection

        served.send, served.go, served.begun = send, go, begun
        try:
            yield served
        finally:
            go.set()


def status(connection):
    return int(connection.recv(4096).split()[1])


def test_a_full_queue_refuses_at_once_and_holds_up_nothing_else():
    with held_server(queue=3) as served:
        running = [served.send("/rank") for _ in range(2)]
        wait_until(lambda: served.begun.count("/rank") == 2)
        later = [served.send("/rank") for _ in range(3 + 1)]
        [answered], _, _ = select.select(later, [], [], 60)  # they may arrive in any order
        refused, admitted = answered.recv(4096), [one for one in (*running, *later) if one is not answered]
        assert (b" 503 " in refused, b"retry-after: 1" in refused) == (True, True)
        assert [status(served.send("/documents")), status(served.send("/large", b"x" * 5000))] == [200, 200]
        served.go.set()
        assert [status(connection) for connection in admitted] == [200] * 5
        assert status(served.send("/rank")) == 200


def test_a_request_that_has_waited_too_long_is_refused():
    with held_server(wait_seconds=0.05) as served:
        first, _, waiting = (served.send("/rank") for _ in range(3))
        assert status(waiting) == 503
        served.go.set()
        assert status(first) == 200


def test_an_abandoned_search_is_dropped_but_an_abandoned_click_is_kept():
    with held_server() as served:
        for path, threads in (("/rank", 2), ("/feedback", 4)):
            for _ in range(threads):
                served.send(path)
            served.send(f"{path}/abandoned").close()
        last = served.send("/rank")
        served.go.set()
        assert status(last) == 200
        wait_until(lambda: "/feedback/abandoned" in served.begun)
        assert "/rank/abandoned" not in served.begun


def test_stalled_requests_take_no_place_in_the_queue_and_are_cut_off(monkeypatch):
    with held_server(queue=0, read_seconds=0.5) as served:
        uploads = [served.send("/quick", b"{", length=100) for _ in range(4)]
        assert status(served.send("/quick")) == 200
        assert [status(upload) for upload in uploads] == [408] * 4
        monkeypatch.setattr(TimedProtocol, "request_seconds", 0.2)
        assert served.send("/quick", end="").recv(4096) == b""


def test_large_bodies_are_bounded_together():
    with held_server(held_bytes=30_000) as served:
        held = served.send("/rank", b"x" * 20_000)
        assert [status(served.send("/quick", b"x" * size)) for size in (20_000, 100)] == [503, 200]
        served.go.set()
        assert [status(held), status(served.send("/quick", b"x" * 20_000))] == [200, 200]
