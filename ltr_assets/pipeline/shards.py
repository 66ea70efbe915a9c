"""Running a function over shards of work: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ltr_assets.pipeline.processes import map_on_cores
from ltr_assets.pipeline.stage import Build

Shard = TypeVar("Shard")
Output = TypeVar("Output")


def in_shards(items: Sequence[Shard], size: int) -> list[Sequence[Shard]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def map_shards(
    build: Build,
    function: Callable[[Shard], Output],
    shards: Sequence[Shard],
    description: str,
    *,
    threaded: bool = False,
) -> Iterable[Output]:
    """Results in the order of `shards`. Function and shards must be picklable, and a shard safe to run twice.

    `threaded` says that the function uses every core by itself, so it needs no helper processes.
    """
    results: Iterator[Output]
    if shards and (scheduler := build.settings.cluster.scheduler):
        from ltr_assets.pipeline.cluster import map_on_cluster

        results = map_on_cluster(scheduler, [build.dataset.state, *build.folders.copy().values()], function, shards)
    else:
        results = map(function, shards) if threaded else map_on_cores(build, function, shards)
    return build.progress.track(results, len(shards), description)
