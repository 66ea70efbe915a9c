"""A small process that waits beside a run, and reports the run if it is killed.

It is kept for a promise in docs/retraining.md: a killed run is marked and posted at once, with no further command.
"""

import os
import subprocess
import sys
from pathlib import Path


def start_watchdog(name: str, source: Path, home: Path) -> subprocess.Popen[bytes]:
    """Watch this process for a data set. Kill the watchdog when the run has reported its own outcome."""
    search_path = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, name, source],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=None if os.environ.get("LTR_DEBUG") else subprocess.DEVNULL,
        env=os.environ | {"LTR_HOME": str(home), "PYTHONPATH": os.pathsep.join(search_path)},
        start_new_session=True,  # so that it outlives a signal to the run's process group
    )


if __name__ == "__main__":
    sys.stdin.read()  # returns when the run's process has died
    from ltr_assets.store.datasets import Dataset
    from ltr_assets.tracking.sync import catch_up

    dataset = Dataset(sys.argv[1], Path(sys.argv[2]))
    with dataset.locked(timeout=2):  # if another run has taken the lock, that run reports the kill
        catch_up(dataset, has_lock=True)
