"""Training from Python, as `ltr run` does it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.datasets import open_dataset
from ltr_assets.store.fingerprints import data_fingerprints, run_fingerprint
from ltr_assets.store.runs import standing_result


def run(
    dataset: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Materialize a data set's graph, and return what `ltr run --json` prints.

    `settings` are nested as in `ltr.toml`, and lie on top of it. A rejected model is a `status`, not an exception.
    """
    opened = open_dataset(dataset, settings)
    chosen = opened.settings(settings)
    standing = not force and standing_result(opened, run_fingerprint(opened, chosen, data_fingerprints(opened, chosen)))
    if standing:
        return (standing if standing.status == "rejected" else replace(standing, status="unchanged")).outcome(opened)
    from ltr_assets.defs.launch import launch

    return launch(opened, settings or {}, force=force, progress=progress).outcome(opened)
