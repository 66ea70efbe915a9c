"""A note for each run that MLflow or the webhook has yet to hear the end of.

It is written when the run starts, saying that the run was killed, and corrected if the run lives to do so.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from ltr_assets.errors import LtrError
from ltr_assets.files import read_json, write_json
from ltr_assets.store.datasets import Dataset

Outcome = Literal["promoted", "partial", "rejected", "failed", "killed"]
"""A `partial` run made the assets it was asked for, and `promoted_model` was not among them."""

KILLED = "The run was stopped before it finished. The live model still answers, and the next run reuses the work done."


@dataclass(frozen=True)
class Ending:
    """`store` names the MLflow store that is still to hear of it; `told` is whether the webhook has."""

    run_id: str
    store: str | None
    outcome: Outcome = "killed"
    message: str = KILLED
    report: str | None = None
    told: bool = False

    @property
    def is_good(self) -> bool:
        return self.outcome in ("promoted", "partial")


def save_ending(dataset: Dataset, ending: Ending) -> None:
    """One that everybody has heard is forgotten."""
    path = _folder(dataset) / f"{ending.run_id}.json"
    if ending.store is None and ending.told:
        path.unlink(missing_ok=True)
        return
    try:
        write_json(path, asdict(ending))
    except OSError:
        if not path.exists():
            raise
        # A full disk still has room in the block that the first note took.
        brief = json.dumps(asdict(replace(ending, message=ending.message[:300], report=None))).encode()
        with path.open("r+b") as file:
            file.write(brief.ljust(path.stat().st_size))


def read_endings(dataset: Dataset) -> list[Ending]:
    """Under the run lock none of these is in progress."""
    return [Ending(**read_json(path)) for path in sorted(_folder(dataset).glob("[!.]*.json"))]


def describe(error: BaseException) -> tuple[Outcome, str]:
    if not isinstance(error, Exception):
        return "killed", KILLED
    return "failed", str(error) if isinstance(error, LtrError | OSError) else f"{type(error).__name__}: {error}"


def _folder(dataset: Dataset) -> Path:
    return dataset.state / "endings"
