"""Progress and tables for a terminal. Users' text is never read as markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table

from ltr_assets.pipeline.progress import Progress

T = TypeVar("T")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> Console:
    terminal = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = 200
    return terminal


def plain(value: Any) -> str:
    return _CONTROL.sub(" ", str(value))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, header: bool = True) -> None:
    table = Table(box=None, show_header=header, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)


def percent(gain: float | None, interval: Sequence[float] | None = None) -> str:
    if gain is None:
        return "undefined"
    return f"{gain:+.1%} ({interval[0]:+.1%} to {interval[1]:+.1%})" if interval else f"{gain:+.1%}"


class ProgressBars(Progress):
    """One line a stage on standard error, with a bar where the work can be counted."""

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._bars = Bars(*columns, console=console(stderr=True), refresh_per_second=4, redirect_stdout=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bars.tasks and self._bars.console.is_terminal:
            self._bars.stop()

    def stage(self, name: str) -> None:
        self._bars.add_task(name, total=None)
        if self._bars.console.is_terminal:
            self._bars.start()
        else:
            self._bars.console.print(name)

    def done(self, name: str) -> None:
        for task in self._bars.tasks:
            if task.description == name:
                self._bars.update(task.id, total=1, completed=1)

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        task = self._bars.add_task(f"  {description}", total=total)
        for item in items:
            self._bars.advance(task)
            yield item
        self._bars.remove_task(task)
