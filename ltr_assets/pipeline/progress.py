"""How a run tells of its progress."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


class Progress:
    """Hears how the work advances. This one stays silent."""

    def stage(self, name: str) -> None: ...

    def track(self, items: Iterable[T], total: int, description: str) -> Iterable[T]:
        return items
