"""The one MLflow run of a Dagster run. Logging does not wait for MLflow; a failure shows at the next look."""

from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.endings import Ending, Outcome, read_endings, save_ending
from ltr_assets.store.pruning import clear_partials
from ltr_assets.store.retraining import remember_retraining
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.location import own_uri, store_id
from ltr_assets.tracking.upkeep import finish_endings, is_mirrored, warning_of_lag


class Tracker:
    """Made under the data set's run lock. Whatever else happens, call `finish`."""

    def __init__(self, dataset: Dataset, run_id: str, webhook: str | None) -> None:
        self._dataset, self._webhook = dataset, webhook
        self._ending = Ending(run_id, store_id())
        self._connection = Connection(dataset)
        self._calls: list[Future[Any]] = []

    def start(self) -> None:
        if self._calls:
            return
        self._calls.append(self._connection.send("start", self._ending.run_id))
        earlier = [ending for ending in read_endings(self._dataset) if ending.run_id != self._ending.run_id]
        if earlier:
            clear_partials(self._dataset)  # first, since they may be what fills the disk
        save_ending(self._dataset, self._ending)
        remember_retraining(self._dataset)
        with suppress(LtrError):  # the run's own calls fail the same way, and say so
            finish_endings(self._dataset, self._connection.ask, earlier, self._webhook)

    def log(self, name: str, *arguments: Any) -> None:
        """Call a method of `Experiment` for this run."""
        self._calls.append(self._connection.send(name, self._ending.run_id, *arguments))

    def check(self, *, wait: bool = False) -> None:
        """Raise the first failure so far. A server must have answered once, so that a wrong address costs no work."""
        for number, call in enumerate(self._calls):
            if wait or call.done() or (number == 0 and own_uri()):
                call.result()

    def link(self, *, wait: bool = False) -> Mapping[str, str]:
        """The MLflow run's `id` and `url`; nothing while it has yet to be created, or if it could not be."""
        started = self._calls[:1]
        return started[0].result() if started and (wait or started[0].done()) and not started[0].exception() else {}

    def free_models(self, run_ids: list[str]) -> None:
        if run_ids:
            self._connection.send("free_models", run_ids)

    def finish(self, outcome: Outcome, message: str, report: str | None = None) -> None:
        ending = replace(self._ending, outcome=outcome, message=message, report=report)
        # A failure of MLflow that ended the run has been said once already.
        said = any(call.done() and str(call.exception()) == message for call in self._calls)
        with closing(self._connection), suppress(LtrError) if said else warning_of_lag():
            finish_endings(self._dataset, self._connection.ask, [ending], self._webhook)
            if not is_mirrored(self._dataset):
                self._connection.ask("mirror")
