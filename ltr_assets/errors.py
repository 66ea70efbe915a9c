"""Failures that a user can act on. The CLI prints their message alone and exits with their code."""

from collections.abc import Iterable
from difflib import get_close_matches


class LtrError(Exception):
    """A failure whose message says what happened and what to do."""

    exit_code = 3


class InputError(LtrError, ValueError):
    """Bad data, settings or arguments. The message names the file, the line, the value and the remedy."""

    exit_code = 2


class BundleError(InputError):
    """A bundle that is missing, damaged or from a newer format."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, or lists them all when none is near."""
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(choices) or 'none'}."
