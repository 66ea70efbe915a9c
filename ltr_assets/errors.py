"""Failures that a user can act on. The CLI prints their message alone and exits with their code."""

from collections.abc import Iterable
from difflib import get_close_matches

from ltr_assets.redaction import without_secrets


class LtrError(Exception):
    """A failure whose message says what happened and what to do."""

    exit_code = 3


class InputError(LtrError, ValueError):
    """Bad data, settings or arguments. The message names the file, the line, the value and the remedy."""

    exit_code = 2


class BundleError(InputError):
    """A bundle that is missing, damaged or from a newer format."""


def message_of(error: BaseException) -> str:
    """What to tell the user. Our own messages hold no secret; a library's may."""
    if isinstance(error, LtrError):
        return str(error)
    return without_secrets(str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, or lists them all when none is near."""
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(choices) or 'none'}."
