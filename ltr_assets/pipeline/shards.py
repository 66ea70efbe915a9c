"""Running a function over shards of work."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ltr_assets.pipeline.stage import Build

Shard = TypeVar("Shard")
Output = TypeVar("Output")


def map_shards(
    build: Build, function: Callable[[Shard], Output], shards: Sequence[Shard], description: str
) -> Iterable[Output]:
    """Results in the order of `shards`. The function and shards can be pickled, and running one twice is harmless."""
    return build.progress.track(map(function, shards), len(shards), description)
