"""Reaching a data set's MLflow experiment, with short timeouts and clear errors. MLflow is imported on first use."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ltr_assets.errors import LtrError
from ltr_assets.redaction import public_address, without_secrets
from ltr_assets.store.datasets import Dataset
from ltr_assets.tracking.location import own_uri, refuse_unsupported, tracking_uri

if TYPE_CHECKING:
    from ltr_assets.tracking.experiment import Experiment


class Connection:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._experiment: Experiment | None = None
        self._unreachable: LtrError | None = None

    @contextmanager
    def experiment(self) -> Iterator["Experiment"]:
        """Any failure inside the block becomes an `LtrError`. A store that never answered is not tried again."""
        if self._unreachable:
            raise self._unreachable
        refuse_unsupported()
        already_handling = sys.exception()
        try:
            from ltr_assets.tracking.client import open_client
            from ltr_assets.tracking.experiment import Experiment

            if self._experiment is None:
                with _mlflow_settings(timeout=10, retries=0):
                    self._experiment = Experiment(open_client(), self._dataset)
            with _mlflow_settings(timeout=30, retries=2):
                yield self._experiment
        except LtrError:
            raise
        except Exception as error:
            failure = LtrError(_explain(error, already_handling))
            self._unreachable = None if self._experiment else failure
            raise failure from None


@contextmanager
def _mlflow_settings(timeout: int, retries: int) -> Iterator[None]:
    """By default MLflow retries for minutes. The user's variables win, and the user's own calls are not affected."""
    ours = {
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(timeout),
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": str(retries),
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",  # a pooled connection would outlive a deleted mlruns/
    }
    ours["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    added = {name: value for name, value in ours.items() if name not in os.environ}
    logger = logging.getLogger("mlflow")
    level = logger.level
    os.environ.update(added)
    for handler in logger.handlers:
        handler.addFilter(_redacted)
    logger.setLevel(level if os.environ.get("LTR_DEBUG") else logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
        for name in added:
            os.environ.pop(name, None)


def _redacted(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_secrets(record.getMessage()), ()
    return True


def _explain(error: BaseException, unrelated: BaseException | None) -> str:
    while (cause := error.__cause__ or error.__context__) and cause is not unrelated:
        error = cause
    reason = without_secrets(str(error)).partition("\n")[0][:300] or type(error).__name__
    remedy = (
        "Start that server, or correct MLFLOW_TRACKING_URI; without it, runs are tracked in mlruns/."
        if own_uri()
        else "Free some space if the disk is full; if the database is damaged, move mlruns/ away."
    )
    return f"MLflow at {public_address(tracking_uri())} failed: {reason.rstrip('.')}. {remedy}"
