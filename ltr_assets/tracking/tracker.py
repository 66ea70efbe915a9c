"""The one MLflow run of a Dagster run. A failure to log is kept, and raised by `check` between steps."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.home import home
from ltr_assets.store.live import read_models
from ltr_assets.store.notices import Notice, Outcome, save_notice
from ltr_assets.store.retraining import remember_retraining
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.entries import dagster_url
from ltr_assets.tracking.location import store_id
from ltr_assets.tracking.sync import clear_up, log_notices, post_notices, send_notices, sync_registry, warning_if_behind
from ltr_assets.tracking.watchdog import start_watchdog
from ltr_assets.tracking.webhook import check_webhook

if TYPE_CHECKING:
    from ltr_assets.tracking.registry import Registry


class Tracker:
    """Use it while holding the data set's run lock, and call `finish` however the run ends."""

    def __init__(self, dataset: Dataset, run_id: str, webhook: str | None) -> None:
        self._dataset, self._run_id, self._webhook = dataset, run_id, webhook
        self._notice = Notice(run_id, store_id())
        self._connection = Connection(dataset)
        self._watching = ExitStack()
        self._has_started = self._is_open = False
        self._earlier: list[Notice] = []
        self._link: dict[str, str] = {}
        self._unsent: dict[str, dict[str, Any]] = {}
        self._failure: LtrError | None = None

    def start(self) -> None:
        """Post how earlier runs ended, and leave a notice in case this one is killed. MLflow is not imported yet."""
        if self._has_started:
            return
        self._has_started = True
        watchdog = self._watching.enter_context(start_watchdog(self._dataset.name, self._dataset.source, home()))
        self._watching.callback(watchdog.kill)
        earlier = clear_up(self._dataset)  # first, since their files may be what fills the disk
        save_notice(self._dataset, self._notice)
        remember_retraining(self._dataset)
        self._earlier = post_notices(self._dataset, earlier, self._webhook)

    def open(self) -> None:
        """Tell MLflow how earlier runs ended, and open the MLflow run."""
        if self._is_open:
            return
        self._is_open = True
        with suppress(LtrError):  # this run's own logging will fail in the same way, and report it
            log_notices(self._dataset, self._connection, self._earlier)
        save_notice(self._dataset, self._notice)  # again, in case an earlier step of this run had left one of those
        self._link = self.log("start") or {}
        check_webhook(self._webhook)

    def log(self, name: str, *arguments: Any) -> Any:
        """Call a method of `Experiment` for this run."""
        if self._failure:
            return None
        try:
            with self._connection.experiment() as experiment:
                return getattr(experiment, name)(self._run_id, *arguments)
        except LtrError as error:
            self._failure = error

    def log_stage(self, stage: str, entries: dict[str, Any], *, now: bool) -> None:
        self._unsent[stage] = entries
        if now:
            self._send_stages()

    @contextmanager
    def registry(self) -> Iterator["Registry"]:
        with self._connection.experiment() as experiment:
            from ltr_assets.tracking.registry import Registry

            yield Registry(experiment, read_models(self._dataset))

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def link(self) -> dict[str, str]:
        """The MLflow run's `id` and `url` and the run `table`'s address, or nothing if the run could not be created."""
        return self._link

    def links_for_people(self) -> dict[str, str]:
        link = self._link
        return {"Dagster run": dagster_url(self._run_id), "MLflow run": link["url"], "Compare runs": link["table"]}

    def free_models(self, run_ids: list[str]) -> None:
        with suppress(LtrError), self._connection.experiment() as experiment:
            experiment.free_models(run_ids)

    def finish(self, outcome: Outcome, message: str, report: str | None = None) -> None:
        notice = replace(self._notice, outcome=outcome, message=message, report=report)
        is_reported = message == str(self._failure)  # MLflow's failure ended the run, so the user has seen it
        with self._watching, suppress(LtrError) if is_reported else warning_if_behind():
            self._send_stages()
            send_notices(self._dataset, self._connection, [notice], self._webhook)
            sync_registry(self._dataset, self._connection, force=outcome == "promoted")

    def _send_stages(self) -> None:
        if self._unsent:
            self.log("log_stages", self._unsent)
            self._unsent = {}
