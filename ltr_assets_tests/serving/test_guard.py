"""Addresses are checked as text here; nothing listens on any but loopback."""

import socket

import pytest

from ltr_assets.errors import InputError
from ltr_assets.serving import server
from ltr_assets.serving.guard import Tokens
from ltr_assets.serving.log_writer import LogWriter
from ltr_assets.serving.options import Options
from ltr_assets_tests.bundles import table_model, vector_model
from ltr_assets_tests.servers import client_of

TOKEN, WRITE_TOKEN = "0123456789abcdef", "fedcba9876543210"
REQUEST = {"query": "", "candidates": []}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "ranker.example", "127.0.0.1.example"])
def test_other_addresses_need_a_token(host, monkeypatch):
    monkeypatch.setenv("LTR_SERVE_TOKEN", "")
    monkeypatch.setattr(server, "_free", lambda *_: pytest.fail("the server went on to bind"))
    with pytest.raises(InputError, match="needs a token"):
        server.serve(Options(), host, 0, 1, print)
    Tokens(TOKEN).check(host)


@pytest.mark.parametrize("token", ["short", "sixteen and more characters", "é" * 20])
def test_a_weak_or_unsendable_token_is_refused(token):
    for tokens in (Tokens(token), Tokens(TOKEN, token)):
        with pytest.raises(InputError, match="16 or more"):
            tokens.check("127.0.0.1")


def test_the_two_tokens_must_differ():
    with pytest.raises(InputError, match="of their own"):
        Tokens(TOKEN, TOKEN).check("127.0.0.1")


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        server.serve(Options(), "127.0.0.1", taken.getsockname()[1], 1, print)


def test_a_token_guards_all_that_holds_data():
    client = client_of(table_model(), Tokens(TOKEN))
    client.base_url = "http://ranker.example"
    for wrong in (b"", b"Bearer", f"Bearer {TOKEN[:-1]}".encode(), f"Basic {TOKEN}".encode(), b"Bearer \xe9"):
        assert client.post("/rank", json=REQUEST, headers={b"Authorization": wrong}).status_code == 401
    assert {client.post(path, json=REQUEST).status_code for path in ("/compare", "/v1/rerank", "/v2/rerank")} == {401}
    assert {client.get(path).status_code for path in ("/metrics", "/model")} == {401}
    assert client.post("/rank", json=REQUEST, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert {client.get(path).status_code for path in ("/", "/page/script.js", "/health", "/docs")} == {200}
    assert client.get("/openapi.json").json()["paths"]["/rank"]["post"]["security"]


def test_with_no_token_the_host_header_must_be_loopback(client):
    hosts = dict.fromkeys(["localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:8000"], 200)
    hosts |= dict.fromkeys(["rebound.example", "localhost.example:8000", "[", ""], 400)
    assert {host: client.get("/health", headers={"Host": host}).status_code for host in hosts} == hosts


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize(
    ("tokens", "headers", "status"),
    [
        (Tokens(), {}, 200),
        (Tokens(), {"Origin": "http://127.0.0.1"}, 200),
        (Tokens(), {"Origin": "http://127.0.0.1:3000"}, 403),
        (Tokens(), {"Origin": "null"}, 403),
        (Tokens(), {"X-Forwarded-For": "192.0.2.1"}, 403),
        (Tokens(TOKEN), {}, 401),
        (Tokens(TOKEN), bearer(TOKEN), 403),
        (Tokens(None, WRITE_TOKEN), {}, 401),
        (Tokens(TOKEN, WRITE_TOKEN), bearer(TOKEN), 403),
        (Tokens(TOKEN, WRITE_TOKEN), bearer(WRITE_TOKEN), 200),
    ],
)
def test_who_may_write(tokens, headers, status, tmp_path):
    client = client_of(vector_model(), tokens, log=LogWriter(tmp_path))
    search = {"query": "tent", "vector": [1] * 6, "candidates": ["d0001"]}
    search_id = client.post("/rank", json=search, headers=bearer(TOKEN)).json()["search_id"]
    writes = [
        client.post("/feedback", json={"search_id": search_id, "doc_id": "d0001", "action": "click"}, headers=headers),
        client.put("/documents", json={"documents": [{"doc_id": "d0002", "authority": 1}]}, headers=headers),
        client.delete("/documents/d0001", headers=headers),
    ]
    assert [write.status_code for write in writes] == [status] * 3
    assert ("unknown" in client.post("/rank", json=search, headers=bearer(TOKEN)).json()) == (status == 200)


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/plain"}])
def test_a_search_that_any_web_page_could_send_is_not_logged(headers, tmp_path):
    client = client_of(table_model(), log=LogWriter(tmp_path / "log"))
    assert client.post("/rank", content=b'{"query": "", "candidates": []}', headers=headers).status_code == 422
    assert not list((tmp_path / "log").iterdir())
