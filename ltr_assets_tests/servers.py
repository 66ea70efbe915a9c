"""`ltr serve` and `mlflow models serve` as real processes on loopback."""

import http.client
import json
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from ltr_assets.store.live import Models, Version, write_models
from ltr_assets_tests.browser import free_port, server


class Connection:
    """Stays open between requests, and never retries one."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def text(self, path, body=None):
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        self._connection.request(method, path, content, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        return response.status, response.read().decode()

    def json(self, path, body=None):
        status, text = self.text(path, body)
        assert status == 200, text
        return json.loads(text)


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
