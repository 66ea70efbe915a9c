"""What an export target gives."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Export:
    """`content` is the JSON for the engine, whose scores are `offset` more than the model's. `notes` tell its use."""

    content: dict[str, Any]
    features: list[str]
    offset: float
    notes: list[str]
