"""Starts and watches server processes, and stops them together with every process that they spawned."""

import os
import signal
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ltr_assets.errors import LtrError
from ltr_assets.redaction import without_secrets

GRACE_SECONDS = 30
# Interrupts the server's process group when its standard input closes, as it does even if we are killed outright.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -s INT 0) & exec "$@" </dev/null 3<&-'
# A proxy from the environment cannot reach our loopback.
LOCAL_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    name: str
    command: Sequence[str]
    health_url: str
    log: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    def answers(self) -> bool:
        try:
            with LOCAL_HTTP.open(self.health_url, timeout=5):
                return True
        except OSError:
            return False


class Supervisor:
    """Leaving its `with` block stops every server."""

    def __init__(self) -> None:
        self._started: list[tuple[Server, subprocess.Popen[bytes]]] = []

    def start(self, server: Server) -> None:
        with server.log.open("wb") as log:
            process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHER, "ltr-ui", *server.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, **server.environment},
                start_new_session=True,
            )
        self._started.append((server, process))

    def check(self) -> None:
        """Raise if a server has ended."""
        for server, process in self._started:
            if process.poll() is not None:
                ending = without_secrets("\n".join(server.log.read_text(errors="replace").splitlines()[-15:]))
                raise LtrError(f"{server.name} stopped with code {process.returncode}. {server.log} ends:\n{ending}")

    def wait_until_all_answer(self) -> None:
        for server, _ in self._started:
            while not server.answers():
                self.check()
                time.sleep(0.3)

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        processes = [process for _, process in self._started]
        try:
            for process in processes:
                if process.stdin:
                    process.stdin.close()
            deadline = time.monotonic() + GRACE_SECONDS
            while any(map(_group_lives, processes)) and time.monotonic() < deadline:
                time.sleep(0.1)
        finally:  # a second Ctrl-C ends the wait
            for process in filter(_group_lives, processes):
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _group_lives(leader: subprocess.Popen[bytes]) -> bool:
    leader.poll()  # until it is reaped, a process that has ended still counts
    try:
        os.killpg(leader.pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


@contextmanager
def until_signalled() -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP each unwind the block, and are no error. Under `nohup`, SIGHUP stays ignored."""
    signals = [signal.SIGTERM] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGTERM, signal.SIGHUP]

    def interrupt(*_: object) -> None:
        # A closing terminal sends SIGHUP twice, and the second must not cut the stopping short.
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, *signals)}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
