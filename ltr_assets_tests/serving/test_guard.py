"""Addresses are checked as text here; nothing listens on any but loopback."""

import socket

import pytest
from fastapi.testclient import TestClient

from ltr_assets.errors import InputError
from ltr_assets.serving import server
from ltr_assets.serving.app import create_app
from ltr_assets.serving.guard import check_token
from ltr_assets.serving.live_model import LiveModel
from ltr_assets_tests.bundles import table_model

TOKEN = "0123456789abcdef"
REQUEST = {"query": "", "candidates": []}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "ranker.example", "127.0.0.1.example"])
def test_other_addresses_need_a_token(host, monkeypatch):
    monkeypatch.setenv("LTR_SERVE_TOKEN", "")
    monkeypatch.setattr(server, "_free", lambda *_: pytest.fail("the server went on to bind"))
    with pytest.raises(InputError, match="needs a token"):
        server.serve(None, host, 0, 1, print)
    check_token(host, TOKEN)


@pytest.mark.parametrize("token", ["short", "sixteen and more characters", "é" * 20])
def test_a_weak_or_unsendable_token_is_refused(token):
    with pytest.raises(InputError, match="16 or more"):
        check_token("127.0.0.1", token)


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        server.serve(None, "127.0.0.1", taken.getsockname()[1], 1, print)


def test_a_token_guards_all_that_holds_data():
    client = TestClient(create_app(LiveModel(lambda: table_model().folder), TOKEN), "http://ranker.example")
    for wrong in (b"", b"Bearer", f"Bearer {TOKEN[:-1]}".encode(), f"Basic {TOKEN}".encode(), b"Bearer \xe9"):
        assert client.post("/rank", json=REQUEST, headers={b"Authorization": wrong}).status_code == 401
    assert client.post("/compare", json=REQUEST).status_code == client.get("/metrics").status_code == 401
    assert client.post("/rank", json=REQUEST, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert {client.get(path).status_code for path in ("/", "/page/script.js", "/health", "/docs")} == {200}
    assert client.get("/openapi.json").json()["paths"]["/rank"]["post"]["security"]


def test_with_no_token_the_host_header_must_be_loopback(client):
    hosts = dict.fromkeys(["localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:8000"], 200)
    hosts |= dict.fromkeys(["rebound.example", "localhost.example:8000", "[", ""], 400)
    assert {host: client.get("/health", headers={"Host": host}).status_code for host in hosts} == hosts
