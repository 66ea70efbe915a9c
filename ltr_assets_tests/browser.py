"""A real browser, and real server processes on loopback, for tests of what people see."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Routes do not see preconnects and the browser's own look-ups.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def is_local(url):
    parts = urlsplit(url)
    return parts.scheme in ("file", "data", "blob", "about") or parts.hostname in ("127.0.0.1", "localhost")


@contextmanager
def open_page(width=1440, height=900):
    """A Playwright page that reaches only files and loopback, with three lists that fill as it works.

    `page.errors` holds console errors and uncaught exceptions, `page.requested` every URL asked for,
    and `page.blocked` those that were refused for leaving this machine.
    """
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_FLAGS)
        context = browser.new_context(viewport={"width": width, "height": height}, service_workers="block")
        page = context.new_page()
        page.errors, page.requested, page.blocked = [], [], []

        def block(route):
            page.blocked.append(route.request.url)
            route.abort()

        context.route(lambda url: not is_local(url), block)
        context.on("request", lambda request: page.requested.append(request.url))
        context.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
        context.on("weberror", lambda error: page.errors.append(str(error.error)))
        try:
            yield page
        finally:
            browser.close()


@pytest.fixture
def page():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with open_page() as opened:
        yield opened


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(url):
    assert is_local(url)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10):
            return True
    except OSError:
        return False


def eventually(condition, timeout=180):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.2)
    return value


@contextmanager
def server(command, url, timeout=180, **options):
    """Start `command`, wait until `url` answers with success, yield the process, and stop it afterwards.

    `process.output()` is all that it has printed so far. `options` go to Popen.
    """
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, start_new_session=True, **options
        )
        process.output = lambda: os.pread(log.fileno(), 1 << 24, 0).decode(errors="replace")
        try:
            deadline = time.monotonic() + timeout
            while not answers(url):
                assert process.poll() is None, f"the server ended with {process.returncode}:\n{process.output()}"
                assert time.monotonic() < deadline, f"{url} did not answer:\n{process.output()}"
                time.sleep(0.2)
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
