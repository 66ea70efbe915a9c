"""Putting many requests to a bundle on every core, as the gate does with the new model and the earlier ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.index.encoder.runtime import needs_torch
from ltr_assets.pipeline.processes import map_on_cores
from ltr_assets.pipeline.shards import in_shards
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.ranker import Answer, BundleRanker
from ltr_assets.ranker.startup import import_lightgbm_alone
from ltr_assets.request import Request
from ltr_assets.store.home import vector_cache_folder

_REQUESTS_A_SHARD = 24


def open_with_cache(folder: Path, store: CatalogueStore | None = None, clicks: Path | None = None) -> BundleRanker:
    """Every run asks much the same, so the thorough recipe's models answer only what no earlier run has asked."""
    return BundleRanker(folder, store, clicks=clicks, cache=vector_cache_folder())


def each_on_cores(
    build: Build, ranker: BundleRanker, ask: Callable[[BundleRanker, Request], Answer], requests: Sequence[Request]
) -> Iterator[Answer]:
    """As `ranker.each`. A helper opens the bundle for itself, unless its models use every core, or the GPU, anyway."""
    if ranker.bundle.has_further_model or needs_torch(ranker.bundle.about["files"]):
        return ranker.each(ask, requests)
    work = partial(_answers, _Reopened(ranker), ask)
    return chain.from_iterable(map_on_cores(build, work, in_shards(requests, _REQUESTS_A_SHARD)))


@dataclass(frozen=True)
class _Reopened:
    """A ranker that is pickled as the places of its files."""

    ranker: BundleRanker

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.ranker.bundle.folder, self.ranker.store, self.ranker.other_clicks)


@lru_cache(maxsize=1)
def _reopen(folder: Path, store: CatalogueStore | None, clicks: Path | None) -> _Reopened:
    import_lightgbm_alone()
    return _Reopened(BundleRanker(folder, store, clicks=clicks))


def _answers(
    opened: _Reopened, ask: Callable[[BundleRanker, Request], Answer], shard: Sequence[Request]
) -> list[Answer]:
    return list(opened.ranker.each(ask, shard))
