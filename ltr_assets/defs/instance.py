"""Where Dagster keeps its run history."""

import os
from pathlib import Path

from ltr_assets.files import written_aside
from ltr_assets.store.home import home

_SETTINGS = "telemetry:\n  enabled: false\n"


def dagster_home() -> Path:
    """The user's DAGSTER_HOME, or ours below LTR_HOME."""
    if given := os.environ.get("DAGSTER_HOME"):
        return Path(given).expanduser().resolve()
    folder = home() / "data" / "dagster"
    if not (folder / "dagster.yaml").exists():
        with written_aside(folder / "dagster.yaml") as partial:
            partial.write_text(_SETTINGS)
    return folder
