"""Training from Python, as `ltr run` does it."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ltr_assets.errors import InputError
from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.datasets import Dataset, likely_dataset, open_dataset
from ltr_assets.store.fingerprints import run_fingerprint
from ltr_assets.store.notices import Notice, describe
from ltr_assets.store.retraining import remember_retraining, webhook_of
from ltr_assets.store.runs import RunRecord, standing_result
from ltr_assets.store.tables import save_settings, save_tables, tables_dataset
from ltr_assets.tracking.sync import catch_up
from ltr_assets.tracking.tracker import Tracker
from ltr_assets.tracking.webhook import forget_last, tell


def run(
    dataset: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    progress: Progress | None = None,
    on_launch: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Materialize a data set's graph, and return what `ltr run --json` prints.

    `dataset` is a folder or a name, or a mapping of table names to DataFrames, with `name` among the settings.
    `settings` are nested as in `ltr.toml`, and override it. A rejected model is a `status`, not an exception.
    `on_launch` is called once it is clear that there is work to do, before the heavy imports.
    """
    settings, progress = settings or {}, progress or Progress()
    with ExitStack() as held:
        reference, tables = _reference_and_tables(dataset, settings)
        with _posting_failures(reference, settings):
            opened = open_dataset(reference, settings) if tables is None else tables_dataset(tables, settings)
            waiting = f"waiting for another run of {opened.name}"
            held.enter_context(opened.locked(lambda: progress.stage(waiting)))
            progress.done(waiting)
            if tables is not None:
                save_tables(opened, tables)
                save_settings(opened, settings)
                settings = {}
            chosen = opened.settings(settings)
            record = None if force else standing_result(opened, run_fingerprint(opened, chosen))
            if record:
                opened.register()  # its folder may have moved
                remember_retraining(opened)
                if record.status == "unchanged":
                    forget_last(opened)
                catch_up(opened, has_lock=True)
        return (record or _launch(opened, settings, force, progress, on_launch)).outcome(opened)


def _reference_and_tables(dataset: Any, settings: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any] | None]:
    if isinstance(dataset, Mapping):
        return str(settings.get("name")), dataset
    if not isinstance(dataset, str | os.PathLike | None):
        raise InputError(f'A {type(dataset).__name__} is no data set. Name each table, as in {{"judgments": table}}.')
    return dataset, None


def _launch(
    dataset: Dataset, settings: Mapping[str, Any], force: bool, progress: Progress, on_launch: Callable[[], None]
) -> RunRecord:
    run_id = str(uuid.uuid4())
    tracker = Tracker(dataset, run_id, webhook_of(dataset, settings))
    with ExitStack() as started:
        try:
            on_launch()
            tracker.start()
            from ltr_assets.pipeline.run import Run

            one = Run(dataset, run_id, settings, force=force, progress=progress, tracker=tracker)
            started.callback(one.head_start.stop)
            one.start_early()
            tracker.open()
            from ltr_assets.defs.launch import launch
        except BaseException as error:
            tracker.finish(*describe(error))
            raise
        return launch(one, settings, force)


@contextmanager
def _posting_failures(reference: str | os.PathLike[str] | None, settings: Mapping[str, Any]) -> Iterator[None]:
    """Post a failure that comes before there is a run, such as a mistake in `ltr.toml`."""
    try:
        yield
    except Exception as error:
        with suppress(OSError, ValueError):
            dataset = likely_dataset(reference)
            if address := webhook_of(dataset, settings):
                tell(address, dataset, Notice("", None, *describe(error)))
        raise
