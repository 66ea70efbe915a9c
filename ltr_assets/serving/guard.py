"""Who may search, and who may write."""

import hmac
import json
import os
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ltr_assets.errors import InputError

TOKEN_VARIABLE = "LTR_SERVE_TOKEN"
WRITE_TOKEN_VARIABLE = "LTR_WRITE_TOKEN"
SHORTEST_TOKEN = 16
WRITE_PATHS = ("/documents", "/feedback")
# These hold no documents or queries, and a browser or a load balancer asks for them without a token.
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/page/", "/swagger/")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_REMEDY = f"to {SHORTEST_TOKEN} or more ASCII characters, such as `openssl rand -hex 16` gives."


@dataclass(frozen=True)
class Tokens:
    """The write token may search too. With neither, this machine alone may search and write."""

    search: str | None = None
    write: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        return cls(os.environ.get(TOKEN_VARIABLE) or None, os.environ.get(WRITE_TOKEN_VARIABLE) or None)

    def check(self, host: str) -> None:
        """Refuse to listen on `host` with tokens that do not protect it."""
        if not self.search and not is_loopback(host):
            raise InputError(
                f"Serving on {host!r} opens the model to other machines, so it needs a token. "
                f"Set {TOKEN_VARIABLE} {_REMEDY}"
            )
        for variable, token in ((TOKEN_VARIABLE, self.search), (WRITE_TOKEN_VARIABLE, self.write)):
            if token and (len(token) < SHORTEST_TOKEN or not all("!" <= character <= "~" for character in token)):
                raise InputError(
                    "The token is too short, or holds a space or a character that no header can. "
                    f"Set {variable} {_REMEDY}"
                )
        if self.write and self.write == self.search:
            raise InputError(f"{WRITE_TOKEN_VARIABLE} equals {TOKEN_VARIABLE}. Give writes a token of their own.")


def is_loopback(host: str | None) -> bool:
    """No name but localhost counts, since what a name resolves to can change."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


class Guard:
    """Refuses before the body is read. With no search token the Host must be loopback, which stops DNS rebinding."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        tokens = self._tokens
        if not tokens.search and not is_loopback(_host_name(headers.get("host", ""))):
            return refusal(400, f"The Host header must name loopback. Behind a proxy, set {TOKEN_VARIABLE}.")
        if _presents(headers, tokens.write):
            return None
        if path.startswith(WRITE_PATHS):
            return self._write_refusal(headers)
        is_open = not tokens.search or path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)
        return None if is_open or _presents(headers, tokens.search) else _unauthorised(headers, TOKEN_VARIABLE)

    def _write_refusal(self, headers: Headers) -> Response | None:
        """For a write that lacks the write token."""
        if _presents(headers, self._tokens.search):
            return refusal(
                403, f"The search token cannot write. Set {WRITE_TOKEN_VARIABLE} on the server, and send that."
            )
        if self._tokens.write or self._tokens.search:
            return _unauthorised(headers, WRITE_TOKEN_VARIABLE)
        if any(name in headers for name in _PROXY_HEADERS):
            return refusal(403, f"A write through a proxy needs a token. Set {WRITE_TOKEN_VARIABLE} on the server.")
        if "origin" in headers and headers["origin"] != f"http://{headers['host']}":
            return refusal(403, "A web page on another origin cannot write here. Send the write from your backend.")
        return None


def _presents(headers: Headers, token: str | None) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return bool(token and scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode()))


def _unauthorised(headers: Headers, variable: str) -> Response:
    problem = "The token is wrong." if "authorization" in headers else "A token is needed."
    remedy = f"Send the server's {variable} as `Authorization: Bearer TOKEN`."
    return refusal(401, f"{problem} {remedy}", {"WWW-Authenticate": "Bearer"})


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None
