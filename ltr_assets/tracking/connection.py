"""Calls to MLflow, made in a process of their own.

Importing MLflow and creating its database take seconds, which then pass beside the pipeline's work. Its logging and
environment stay out of the caller's process. And when a run is killed, the worker lives to say so.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.home import home

_ALWAYS_TRIED = ("end", "mirror")


class Connection:
    """Calls are made in order. The process starts with the first."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._queue = ThreadPoolExecutor(1, "mlflow")
        self._failure: LtrError | None = None
        self._has_answered = False

    @cached_property
    def _process(self) -> subprocess.Popen[bytes]:
        search_path = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "ltr_assets.tracking.worker", self._dataset.name, str(self._dataset.source)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("LTR_DEBUG") else subprocess.DEVNULL,
            env=os.environ | {"LTR_HOME": str(home()), "PYTHONPATH": os.pathsep.join(search_path)},
            start_new_session=True,  # Ctrl-C is for the run, which then has its end logged
        )

    def send(self, name: str, *arguments: Any) -> Future[Any]:
        return self._queue.submit(self._exchange, self._process, name, json.dumps([name, *arguments], default=str))

    def ask(self, name: str, *arguments: Any) -> Any:
        return self.send(name, *arguments).result()

    def close(self) -> None:
        if "_process" in vars(self):
            self._process.kill()
            self._queue.shutdown(cancel_futures=True)
            with suppress(OSError), self._process:
                pass

    def _exchange(self, process: subprocess.Popen[bytes], name: str, call: str) -> Any:
        assert process.stdin and process.stdout
        # Each call that is queued behind a failure would wait as long again. Only the ending is worth another try.
        if self._failure and not (name in _ALWAYS_TRIED and self._has_answered):
            raise self._failure
        try:
            process.stdin.write(call.encode() + b"\n")
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
        except (OSError, ValueError):
            answer = {"error": "The process that logs to MLflow has ended. Set LTR_DEBUG=1 to see why."}
        if "error" in answer:
            error = LtrError(answer["error"])
            if name not in _ALWAYS_TRIED or not self._has_answered:
                self._failure = error
            raise error
        self._has_answered = True
        return answer["result"]
