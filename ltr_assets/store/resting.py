"""Waiting until a data set's files have stopped changing, so that no run reads half an export."""

import time
from collections.abc import Callable

from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import files_stamp, watched_files
from ltr_assets.store.retraining import retraining_settings

MOST_SECONDS = 6 * 3600


def wait_until_at_rest(dataset: Dataset, check_stop: Callable[[], None]) -> None:
    """Return once no file has changed for `retraining.quiet_seconds`. `check_stop` may raise to end the wait."""
    quiet, started, stamp = retraining_settings(dataset).quiet_seconds, time.time(), files_stamp(dataset)
    # The change time, since a copy may keep an old modification time. A file server's clock may be ahead of ours.
    changed = min(started, max((stat.st_ctime for stat in watched_files(dataset).values()), default=0))
    while time.time() - changed < quiet:
        check_stop()
        time.sleep(1)
        if (now := files_stamp(dataset)) != stamp:
            stamp, changed = now, time.time()
            if changed - started > MOST_SECONDS:
                raise LtrError(
                    f"The files of {dataset.source} have kept changing for {MOST_SECONDS // 3600} hours. "
                    "Write each export under a temporary name and rename it, or lower retraining.quiet_seconds."
                )
