"""Timing whole processes, and the trained models that several parts share."""

import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median

import click
import psutil

from ltr_assets.config.encoder import EncoderSettings
from ltr_assets.index.encoder.embedding import prepare_encoder

LTR = ("-m", "ltr_assets")
PEER = ("-m", "benchmarks.speed.peer")
_NOT_INHERITED = ("DAGSTER_HOME", "MLFLOW_TRACKING_URI", "OMP_WAIT_POLICY")


@dataclass(frozen=True)
class Finished:
    seconds: float
    output: str
    peak_bytes: int

    @property
    def result(self):
        return json.loads(self.output)


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return inherited | {name: str(value) for name, value in variables.items()}


def python(*arguments, passing=(0,), watch_memory=False, **variables):
    """Run a fresh interpreter to its end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command, peak, started = [sys.executable, *map(str, arguments)], 0, time.perf_counter()
        with psutil.Popen(command, stdout=output, stderr=errors, env=environment(**variables)) as process:
            while watch_memory and process.poll() is None:
                peak = max(peak, _memory_of(process))
                time.sleep(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode not in passing:
            raise click.ClickException(f"{' '.join(command)} gave {process.returncode}:\n{errors.read()[-2000:]}")
        return Finished(seconds, output.read(), peak)


def _memory_of(process):
    """Resident bytes of a process and its children; files that several of them map count once."""
    sizes = []
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            sizes.append(member.memory_info())
    mapped = [getattr(size, "shared", 0) for size in sizes]
    return sum(size.rss for size in sizes) - sum(mapped) + max(mapped, default=0)


def ltr_run(dataset, home, *arguments, **options):
    """A rejected model took the same work as a promoted one."""
    return python(*LTR, "run", dataset, "--json", *arguments, passing=(0, 1), LTR_HOME=home, **options)


def median_seconds(runs):
    return median(run.seconds for run in runs)


def heading(title, *columns):
    click.echo(f"\n## {title}\n")
    row(*columns)
    click.echo("|---" * len(columns) + "|")


def row(*cells):
    click.echo(f"| {' | '.join(map(str, cells))} |")


def against(ratio, least):
    return f"{ratio:.1f}x", f"{least:g}x: {'holds' if ratio >= least else 'MISSED'}"


@dataclass
class Bench:
    """`homes` and `peers` keep each data set's last cold run, so that later parts need not repeat it."""

    data: Path
    scratch: Path
    repeats: int
    scales: tuple[int, ...]
    table_rows: int
    vectors: Path
    homes: dict = field(default_factory=dict)
    peers: dict = field(default_factory=dict)

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def home_with_vectors(self):
        """A new LTR_HOME that shares one vector cache with the others, for parts that do not time the encoding."""
        (data := self.folder() / "data").mkdir()
        self.vectors.mkdir(parents=True, exist_ok=True)
        (data / "vectors").symlink_to(self.vectors)
        return data.parent

    @cached_property
    def offline(self):
        """Has both sides fetch and prepare the encoder outside any timing. Gives the peer's environment."""
        prepare_encoder(EncoderSettings(), self.folder())
        python("-c", "from benchmarks.speed import peer; peer.Encoder()")
        return {"HF_HUB_OFFLINE": 1}

    def copy_of(self, name):
        """A data set that may be edited. It keeps its path, since a name belongs to one folder."""
        folder = self.scratch / "datasets" / name
        folder.mkdir(parents=True, exist_ok=True)
        for file in (self.data / name).glob("*.csv"):
            (folder / file.name).write_bytes(file.read_bytes())
        return folder

    def cold_run(self, name):
        home, _ = self.folder(), self.offline
        run = ltr_run(self.copy_of(name), home)
        self.homes[name] = home, run.result
        return run

    def cold_peer(self, name):
        """The peer. Writing its vector cache is a few hundredths of a second."""
        folder = self.folder()
        run = python(*PEER, self.data / name, folder, "--cache", folder / "cache.pickle", **self.offline)
        self.peers[name] = folder
        return run

    def trained(self, name):
        """The LTR_HOME and the outcome of a run."""
        if name not in self.homes:
            self.cold_run(name)
        return self.homes[name]

    def trained_peer(self, name):
        if name not in self.peers:
            self.cold_peer(name)
        return self.peers[name]
