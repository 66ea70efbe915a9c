"""How every command takes its data set: as the first argument, or with --dataset."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]


def takes_dataset(
    *others: str,
    required: bool = False,
    is_dataset: Callable[[str, dict[str, Any]], bool] = lambda word, options: False,
) -> Callable[[Command], Command]:
    """Give a command the parameter `dataset`, and one for each of its `others` arguments, by default None.

    The first word is the data set if there is a word to spare, or if `is_dataset(word, options)` says so.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_dataset(words: tuple[str, ...], dataset: str | None, **options: Any) -> Any:
            rest = list(words)
            if len(rest) > len(others) + 1:
                raise click.UsageError(f"There are too many arguments: {' '.join(rest)}. Quote one that has spaces.")
            if len(rest) > len(others) or (rest and dataset is None and is_dataset(rest[0], options)):
                if dataset not in (None, rest[0]):
                    raise click.UsageError(f"Both {rest[0]!r} and --dataset name the data set. Give one of them.")
                dataset = rest.pop(0)
            if required and len(rest) < len(others):
                raise click.UsageError(f"Missing argument {others[len(rest)].upper()}.")
            return command(
                dataset=dataset, **(dict.fromkeys(others) | dict(zip(others, rest, strict=False))), **options
            )

        usage = " ".join(["[DATASET]", *(name.upper() if required else f"[{name.upper()}]" for name in others)])
        option = click.option("--dataset", metavar="NAME", help="The same as DATASET: a data set's name or folder.")
        return click.argument("words", nargs=-1, metavar=usage)(option(with_dataset))

    return decorate
