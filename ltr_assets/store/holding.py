"""A version that passed the gate and waits for `ltr promote`."""

from collections.abc import Mapping
from typing import Any

HELD = "held"
"""The figure that says why a run's version waits: one of the keys of REASONS."""
ON_REQUEST, NEW_VECTORS = "on_request", "new_vectors"
REASONS = {
    ON_REQUEST: "This model passed, and waits for `ltr promote` (gate.auto_promote).",
    NEW_VECTORS: "This model passed, but its query vectors come from another embedding model than the live one's. "
    "It waits for `ltr promote`: run that when callers switch to the new vectors.",
}


def reason_to_hold(summary: Mapping[str, Any]) -> str | None:
    """Why the model of this evaluation may not go live by itself."""
    if not summary["verdict"]["passed"]:
        return None
    if summary["live"]["other_vectors"]:
        return NEW_VECTORS
    return None if summary["gate"]["auto_promote"] else ON_REQUEST


def is_a_failure(status: str, figures: Mapping[str, Any]) -> bool:
    """Whether a run left its model out of production, without having been asked to."""
    return status == "rejected" or figures.get(HELD) == NEW_VECTORS
