"""`ltr serve` and `mlflow models serve` as real processes on loopback, and the application within this process."""

import http.client
import json
import os
import socket
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi.testclient import TestClient

from ltr_assets.serving.app import create_app
from ltr_assets.serving.connections import TimedProtocol
from ltr_assets.serving.live_model import LiveModel
from ltr_assets.serving.searcher import Searcher
from ltr_assets.store.live import Models, Version, write_models
from ltr_assets.store.locating import Location
from ltr_assets_tests.browser import free_port, server


class Connection:
    """Stays open between requests, and never retries one."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.own_port = None
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def text(self, path, body=None, method=None):
        usual, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        if not self._connection.sock:
            self._connection.connect()
            self.own_port = self._connection.sock.getsockname()[1]
        self._connection.request(method or usual, path, content, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        return response.status, response.read().decode()

    def json(self, path, body=None, method=None):
        status, text = self.text(path, body, method)
        assert status == 200, text
        return json.loads(text)


def live_of(model, version=None):
    return LiveModel(lambda: Location(model.folder, version))


def app_of(model, tokens=None, **options):
    """`options` are the `Searcher`'s."""
    return create_app(Searcher(live_of(model), **options), tokens)


def client_of(model, tokens=None, **options):
    return TestClient(app_of(model, tokens, **options), "http://127.0.0.1")


@contextmanager
def on_a_thread(app):
    """Real sockets, without the cost of a new process."""
    running = uvicorn.Server(uvicorn.Config(app, http=TimedProtocol, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=running.run, args=([listening],))
        thread.start()
        try:
            wait_until(lambda: running.started)
            yield Connection(listening.getsockname()[1])
        finally:
            running.should_exit = True
            thread.join()


@contextmanager
def ltr_serve(*arguments, python=sys.executable, **options):
    connection = Connection(free_port())
    command = [python, "-m", "ltr_assets", "serve", "--port", connection.port, *arguments]
    with server(command, f"{connection.url}/health", **options) as connection.process:
        yield connection


@contextmanager
def mlflow_serve(model, folder, python=sys.executable, **variables):
    """Runs in `folder`, where MLflow may leave files."""
    connection = Connection(free_port())
    command = [python, "-m", "mlflow", "models", "serve", "-m", model, "--env-manager", "local"]
    environment = os.environ | variables | {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}
    address = ["--host", "127.0.0.1", "--port", connection.port]
    with server([*command, *address], f"{connection.url}/ping", env=environment, cwd=folder):
        yield connection


def point_at(dataset, bundle):
    """Move the data set's pointer, as a promotion or a rollback does."""
    dataset.register()
    write_models(dataset, Models(1, [Version(1, str(bundle), "", "", "", {})]))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
