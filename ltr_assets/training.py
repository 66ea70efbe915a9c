"""Training from Python, as `ltr run` does it."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.datasets import Dataset, likely_dataset, open_dataset
from ltr_assets.store.endings import Ending, describe
from ltr_assets.store.fingerprints import run_fingerprint
from ltr_assets.store.retraining import remember_retraining, webhook_of
from ltr_assets.store.runs import RunRecord, standing_result
from ltr_assets.tracking.tracker import Tracker
from ltr_assets.tracking.upkeep import catch_up
from ltr_assets.tracking.webhook import post


def run(
    dataset: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    progress: Progress | None = None,
    on_launch: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Materialize a data set's graph, and return what `ltr run --json` prints.

    `settings` are nested as in `ltr.toml`, and lie on top of it. A rejected model is a `status`, not an exception.
    `on_launch` is called once it is clear that there is work to do, before the heavy imports.
    """
    settings, progress = settings or {}, progress or Progress()
    with ExitStack() as held:
        with _told_to_webhook(dataset, settings):
            opened = open_dataset(dataset, settings)
            held.enter_context(opened.locked(lambda: progress.stage(f"waiting for another run of {opened.name}")))
            chosen = opened.settings(settings)
            record = None if force else standing_result(opened, run_fingerprint(opened, chosen))
            if record:
                opened.register()  # its folder may have moved
                remember_retraining(opened)
                catch_up(opened, has_lock=True)
        return (record or _launch(opened, settings, force, progress, on_launch)).outcome(opened)


def _launch(
    dataset: Dataset, settings: Mapping[str, Any], force: bool, progress: Progress, on_launch: Callable[[], None]
) -> RunRecord:
    run_id = str(uuid.uuid4())
    tracker = Tracker(dataset, run_id, webhook_of(dataset, settings))
    try:
        tracker.start()  # before the imports, so that MLflow's pass beside them
        on_launch()
        from ltr_assets.defs.launch import launch
        from ltr_assets.pipeline.run import Run
    except BaseException as error:
        tracker.finish(*describe(error))
        raise
    return launch(Run(dataset, run_id, settings, force=force, progress=progress, tracker=tracker), settings, force)


@contextmanager
def _told_to_webhook(reference: str | os.PathLike[str] | None, settings: Mapping[str, Any]) -> Iterator[None]:
    """For a failure that comes before there is a run, such as a mistake in `ltr.toml`."""
    try:
        yield
    except Exception as error:
        with suppress(OSError, ValueError):
            dataset = likely_dataset(reference)
            if address := webhook_of(dataset, settings):
                post(address, dataset.name, Ending("", None, *describe(error)))
        raise
