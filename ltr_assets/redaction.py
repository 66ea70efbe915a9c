"""Keeping passwords, tokens and webhook addresses out of everything that is printed, posted or stored."""

import os
import re
from urllib.parse import unquote

HIDDEN = "***"
_STORES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")
_WHOLLY_SECRET = ("LTR_WEBHOOK", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_OPTION = re.compile(r"[?&;]\w+=")
_SECRET_OPTION = re.compile(r"[?&;]\w*(?:pass|pwd|secret|token|key|sig|odbc)\w*=(.*?)(?=[&;]\w+=|$)", re.IGNORECASE)
_SHORTEST_PIECE = 4


def public_address(address: str) -> str:
    """An address without its user, password and options. They need not be escaped: people paste them as they are."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        return address.rpartition("@")[2]
    place, *options = _OPTION.split(rest, maxsplit=1)
    if options and "@" in options[0]:  # the password holds `?x=`, or an option holds `@`: either part may be secret
        return f"{scheme}://{HIDDEN}"
    return f"{scheme}://{place if place.startswith('/') else place.rpartition('@')[2]}"


def without_secrets(text: str) -> str:
    """`text`, such as a library's error, without the secrets in this process's environment."""
    for secret in filter(None, map(os.environ.get, _WHOLLY_SECRET)):
        text = text.replace(secret, HIDDEN)
    for address in filter(None, map(os.environ.get, _STORES)):
        pieces = "|".join(map(re.escape, sorted(_secret_pieces(address), key=len, reverse=True)))
        parts = text.split(address)
        parts = [re.sub(pieces, HIDDEN, part, flags=re.IGNORECASE) if pieces else part for part in parts]
        text = public_address(address).join(parts)
    return text


def _secret_pieces(address: str) -> set[str]:
    """A parser that is misled by a `/` in a password quotes a piece of it as the host or the port."""
    rest = address.partition("://")[2]
    login = "" if rest.startswith("/") else rest.rpartition("@")[0]
    secrets = " ".join([login.split(":", 1)[-1], *_SECRET_OPTION.findall(rest)])
    return set(re.findall(rf"\w{{{_SHORTEST_PIECE},}}", f"{secrets} {unquote(secrets)}"))
