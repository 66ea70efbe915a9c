"""Who may ask, and how much they may send."""

import hmac
import json
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltr_assets.errors import InputError
from ltr_assets.serving.messages import MAX_BODY_BYTES

TOKEN_VARIABLE = "LTR_SERVE_TOKEN"
SHORTEST_TOKEN = 16
# These hold no data, and a browser or a load balancer asks for them without a token.
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/page/", "/swagger/")
_TOO_LARGE = f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB. Send fewer or shorter candidates."


def is_loopback(host: str | None) -> bool:
    """No name but localhost counts, since what a name resolves to can change."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_token(host: str, token: str | None) -> None:
    remedy = f"Set {TOKEN_VARIABLE} to {SHORTEST_TOKEN} or more ASCII characters, such as `openssl rand -hex 16` gives."
    if not token and not is_loopback(host):
        raise InputError(f"Serving on {host!r} opens the model to other machines, so it needs a token. {remedy}")
    if token and (len(token) < SHORTEST_TOKEN or not all("!" <= character <= "~" for character in token)):
        raise InputError(f"The token is too short, or holds a space or a character that no header can. {remedy}")


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


class Guard:
    """Refuses before the body is read. With no token the Host must be loopback, which stops DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif refused := self._refusal(scope["path"], Headers(scope=scope)):
            await refused(scope, receive, send)
        else:
            await self._app(scope, _limited(receive), send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if not self._token:
            if not is_loopback(_host_name(headers.get("host", ""))):
                return refusal(400, f"The Host header must name loopback. Behind a proxy, set {TOKEN_VARIABLE}.")
        elif path not in _OPEN_PATHS and not path.startswith(_OPEN_FOLDERS):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), self._token.encode()):
                return refusal(401, "Send the token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
        return refusal(413, _TOO_LARGE) if int(headers.get("content-length", 0)) > MAX_BODY_BYTES else None


def _host_name(header: str) -> str | None:
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _limited(receive: Receive) -> Receive:
    """For a body that comes in chunks, with no length given."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
