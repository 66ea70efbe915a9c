"""After the verdict: the run's documents become the catalogue that is served, whichever model is live."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow.parquet as pq

from ltr_assets.catalogue.catalogue import DOCUMENTS
from ltr_assets.catalogue.snapshots import VECTORS, remaining_writes, snapshot_of
from ltr_assets.catalogue.store import CatalogueStore
from ltr_assets.errors import BundleError
from ltr_assets.files import PARTIAL_PREFIX, link_file, sync_to_disk, written_aside
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.sources.documents_alone import documents_files
from ltr_assets.sources.inputs import input_files, parts_of
from ltr_assets.store.catalogues import catalogue_of
from ltr_assets.store.live import live_bundle


class CatalogueUpdate(NamedTuple):
    """`outcome` is None for a data set that has no catalogue."""

    outcome: str | None
    warnings: tuple[str, ...] = ()


def update_catalogue(build: Build, bundle: Bundle) -> CatalogueUpdate:
    """Serve the documents of `bundle`, which is this run's, unless so many are missing that the file seems broken."""
    if bundle.about["kind"] != "text":
        return CatalogueUpdate(None)
    store = catalogue_of(build.dataset)
    before = store.snapshot() or _snapshot_of_live_model(build, store)
    if before and before.name == snapshot_of(bundle.about["files"]):
        return CatalogueUpdate("unchanged")
    count = _count(_words(bundle))
    if before and _has_lost_rows(build, bundle, served := _count(before)):
        warning = (
            f"The documents went from {served:,} to {count:,}, which looks like a broken export, so the catalogue "
            f"still serves the {served:,}. If they are meant to go, run `ltr run --force --set "
            "retraining.max_row_change=1`."
        )
        return CatalogueUpdate("held back", (warning,))
    after = _saved(bundle, store)
    store.take_snapshot(after.name, partial(remaining_writes, before=before, after=after, saved_at=_saved_at(build)))
    return CatalogueUpdate(f"updated to {count:,} documents")


@contextmanager
def catalogue_after(build: Build, bundle: Bundle, live: Path) -> Iterator[CatalogueStore | None]:
    """A temporary store with the documents that the `live` model will serve if this run's `bundle` is rejected.

    Without it, a new model would be credited with every document that is newer than the live one.
    """
    store, serving = catalogue_of(build.dataset), None
    with suppress(BundleError):  # the comparison reports it
        serving = Bundle.open(live, verify=False)
    if not (serving and serving.about["kind"] == bundle.about["kind"] == "text") or _has_lost_rows(
        build, bundle, _count(store.snapshot() or _words(serving))
    ):
        yield None
        return
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=build.dataset.state) as scratch:
        trial = replace(store, folder=Path(scratch))
        trial.take_snapshot(_saved(bundle, trial).name, lambda writes: writes)
        yield trial


def _has_lost_rows(build: Build, bundle: Bundle, served: int) -> bool:
    return _count(_words(bundle)) <= (1 - build.settings.retraining.max_row_change) * served


def _words(bundle: Bundle) -> Path:
    return bundle.contents / "catalogue" / "words"


def _snapshot_of_live_model(build: Build, store: CatalogueStore) -> Path | None:
    """A home of release 0.1.0 has no snapshot yet, and serves the live bundle's documents."""
    with suppress(BundleError):
        if (folder := live_bundle(build.dataset)) and (live := Bundle.open(folder)).about["kind"] == "text":
            store.take_snapshot(_saved(live, store).name, lambda writes: writes)
    return store.snapshot()


def _saved(bundle: Bundle, store: CatalogueStore) -> Path:
    folder = store.snapshot_folder(snapshot_of(bundle.about["files"]))
    with written_aside(folder) as aside:
        aside.mkdir()
        link_file(_words(bundle) / DOCUMENTS, aside / DOCUMENTS)
        if not bundle.has_encoder:
            link_file(bundle.contents / "catalogue" / "vectors" / VECTORS, aside / VECTORS)
    sync_to_disk(folder)
    return folder


def _count(folder: Path) -> int:
    return pq.read_metadata(folder / DOCUMENTS).num_rows


def _saved_at(build: Build) -> float:
    """When the documents file was last saved. A write after that is newer than anything in it."""
    source, settings = build.dataset.source, build.settings
    tables = documents_files(source, settings) or input_files(source, settings)
    return max((part.stat().st_mtime for table in tables for part in parts_of(table)), default=time.time())
