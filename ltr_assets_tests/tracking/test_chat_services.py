"""Each chat service's body, against a stand-in on loopback that refuses what the service's docs say it refuses."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from requests.adapters import HTTPAdapter

from ltr_assets import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.notices import Notice
from ltr_assets.tracking.webhook import check_webhook, tell


def google_chat(body):
    """Takes the fields of a Message alone."""
    assert set(body) <= {"text", "cardsV2", "thread", "fallbackText"} and len(body["text"].encode()) <= 32_000
    return body["text"]


def discord(body):
    assert 0 < len(body["content"]) <= 2000
    return body["content"]


def teams(body):
    (attachment,) = body["attachments"]
    assert body["type"] == "message" and attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    assert card["type"] == "AdaptiveCard" and not card["msteams"].get("entities")
    return " ".join(block["text"] for block in card["body"])


def slack_or_mattermost(body):
    return body["text"]


SERVICES = {
    "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=k&token=t": google_chat,
    f"https://discord.com/api/webhooks/1234567890/{'t' * 64}": discord,
    "https://a.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke?api-version=2016-06-01&sig=s": teams,
    "https://hooks.slack.com/services/T0/B0/X0": slack_or_mattermost,
    "https://mattermost.example.com/hooks/abc": slack_or_mattermost,
}


@pytest.fixture
def service(monkeypatch):
    """Every request of this process goes to the stand-in, whatever its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            try:
                stand_in.shown.append(stand_in.read(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                self.send_response(stand_in.status)
            except (AssertionError, KeyError, ValueError):
                self.send_response(400)
            self.end_headers()

        def log_message(self, *_):
            pass

    def send(adapter, request, send=HTTPAdapter.send, **options):
        stand_in.paths.append(urlsplit(request.url).path)
        request.url = f"http://127.0.0.1:{stand_in.server_port}/"
        return send(adapter, request, **options | {"proxies": {}})

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        stand_in.shown, stand_in.paths, stand_in.status = [], [], 200
        monkeypatch.setattr(HTTPAdapter, "send", send)
        threading.Thread(target=stand_in.serve_forever, args=(0.02,), daemon=True).start()
        yield stand_in
        stand_in.shutdown()


@pytest.mark.parametrize(
    ("address", "read"), SERVICES.items(), ids=["google", "discord", "teams", "slack", "mattermost"]
)
def test_the_service_shows_the_reason_and_users_text_calls_nobody(service, tmp_path, address, read):
    service.read = read
    message = "Too few queries. <users/all> <at>anna</at> @everyone " + "and more " * 1000
    assert tell(address, Dataset("shop", tmp_path), Notice("1", None, "rejected", message))
    (text,) = service.shown
    assert service.paths == [urlsplit(address).path] and "Too few queries" in text and "shop" in text
    assert "<users/all>" not in text and "<at>" not in text and (read is not discord or "@everyone" not in text)


@pytest.mark.parametrize(("status", "is_done"), [(400, True), (503, False)])
def test_a_refusal_is_final_and_an_outage_is_not(service, tmp_path, caplog, status, is_done):
    address, service.read = next(iter(SERVICES.items()))
    service.status = status
    assert tell(address, Dataset("shop", tmp_path), Notice("1", None)) == is_done
    assert f"status {status}" in caplog.text and "token=t" not in caplog.text


def test_an_unknown_scheme_is_refused(caplog):
    check_webhook(f"discord://1234567890/{'t' * 64}")
    with pytest.raises(LtrError, match="neither a web address") as refusal:
        check_webhook("dicsord://1234567890/s3cr3t")
    assert "s3cr3t" not in f"{refusal.value}{caplog.text}"
