"""Notices: how a run ended, kept on disk until MLflow and the webhook have been told.

A run saves a notice that says "killed" when it starts, and replaces it with the real outcome when it finishes.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from ltr_assets.errors import message_of
from ltr_assets.files import read_json_or, write_json
from ltr_assets.store.datasets import Dataset

Outcome = Literal["promoted", "held", "partial", "rejected", "failed", "killed"]
"""A `partial` run made the assets it was asked for, and `promoted_model` was not among them."""

KILLED = "The run was stopped before it finished. The live model still answers, and the next run reuses the work done."


@dataclass(frozen=True)
class Notice:
    """`store` is the MLflow store that has not been told yet, if any. `told` is whether the webhook has been."""

    run_id: str
    store: str | None
    outcome: Outcome = "killed"
    message: str = KILLED
    report: str | None = None
    told: bool = False
    first_tried: float | None = None

    @property
    def is_good(self) -> bool:
        return self.outcome in ("promoted", "partial")


def save_notice(dataset: Dataset, notice: Notice) -> None:
    """Save the notice, or delete it once MLflow and the webhook have both been told."""
    path = _folder(dataset) / f"{notice.run_id}.json"
    if notice.store is None and notice.told:
        path.unlink(missing_ok=True)
        return
    try:
        write_json(path, asdict(notice))
    except OSError:
        if not path.exists():
            raise
        # A full disk still has room in the block that the first notice took.
        brief = json.dumps(asdict(replace(notice, message=notice.message[:300], report=None))).encode()
        with path.open("r+b") as file:
            file.write(brief.ljust(path.stat().st_size))


def read_notices(dataset: Dataset) -> list[Notice]:
    """The unsent notices. Unless the caller holds the run lock, one may belong to a run in progress."""
    paths = sorted(_folder(dataset).glob("[!.]*.json"))
    return [Notice(**read_json_or(path, {"run_id": path.stem, "store": None})) for path in paths]


def describe(error: BaseException) -> tuple[Outcome, str]:
    if not isinstance(error, Exception):
        return "killed", KILLED
    return "failed", message_of(error)


def _folder(dataset: Dataset) -> Path:
    return dataset.state / "endings"  # the name that release 0.1.0 gave the folder
