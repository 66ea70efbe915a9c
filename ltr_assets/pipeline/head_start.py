"""Making a run's early stages on threads, while Dagster and MLflow are still loading.

Only a run of the whole graph gets a head start. Each of Dagster's steps then waits for its own stage, and reports it.
"""

import threading
import time
from concurrent.futures import CancelledError, Future, wait
from pathlib import Path

from ltr_assets.pipeline.candidate_sources.text_shards import retrieve_shard
from ltr_assets.pipeline.data import raw_corpus, without_text
from ltr_assets.pipeline.indexes import document_vectors, lexical_index
from ltr_assets.pipeline.ladder import ladder
from ltr_assets.pipeline.processes import start_helpers
from ltr_assets.pipeline.stage import Build, Stage
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.threads import lightgbm_threads, usable_cores

# The model itself waits for its blocking check. The ladder is fitted beside it.
_EARLY = (*lambdamart_model.upstream, ladder)
_QUERIES_WORTH_HELPERS = 500
_LEAD_SECONDS = 3
_STOP_SECONDS = 3  # a user's feature function may never return


class HeadStart:
    def __init__(self) -> None:
        self._made: dict[Stage, Future[Path]] = {}
        self._threads: list[threading.Thread] = []
        self._is_stopped = False

    def begin(self, build: Build) -> None:
        """Start each early stage as soon as its needs are made."""
        self._made = {stage: Future() for stage in _EARLY}
        for stage in _EARLY:
            thread = threading.Thread(target=self._make, args=(build, stage), name=stage.name, daemon=True)
            thread.start()
            self._threads.append(thread)
        # Indexing words and importing libraries both hold Python's lock, and the helpers need the index to begin.
        wait([self._made[lexical_index]], _LEAD_SECONDS)

    def wait_for(self, stage: Stage) -> None:
        """Return once no thread is making this stage, or raise what making it raised."""
        if made := self._made.get(stage):
            made.result()

    def raise_if_stopped(self) -> None:
        if self._is_stopped:
            raise CancelledError

    def stop(self) -> None:
        self._is_stopped, deadline = True, time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _make(self, build: Build, stage: Stage) -> None:
        try:
            for need in stage.needs:
                self.wait_for(need)
            with lightgbm_threads(max(usable_cores() // 2, 1)):
                folder = build.folder(stage)
            if stage is document_vectors and _will_need_helpers(build):
                start_helpers(build, retrieve_shard)
            self._made[stage].set_result(folder)
        except BaseException as error:
            self._made[stage].set_exception(error)


def _will_need_helpers(build: Build) -> bool:
    is_here = not (without_text(build) or build.settings.cluster.scheduler)
    return is_here and build.result(raw_corpus).queries > _QUERIES_WORTH_HELPERS
