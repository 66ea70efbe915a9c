"""The log that `ltr serve --log` writes: one JSON line for each search, and one for each click or conversion.

The files only ever grow, so they may be read while a server writes them.
"""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # pydantic refuses the standard one before Python 3.12

from ltr_assets.errors import InputError
from ltr_assets.sources.formats.typed_cells import from_values, to_frame
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.server_logs import FORMAT, QUERY_VECTOR

_MOST_CONTEXT_NAMES = 200

Actions = dict[tuple[str, str], set[str]]
"""What was done to each result, by search id and document id."""


class _Line(TypedDict):
    log_format: int


class _Feedback(_Line):
    event: Literal["feedback"]
    search_id: str
    doc_id: str
    action: str


@with_config({"extra": "allow"})
class _Result(TypedDict):
    doc_id: str
    position: int
    values: dict[str, Any]


@with_config({"extra": "allow"})
class _Search(_Line):
    event: Literal["search"]
    search_id: str
    time: str
    query: str
    context: dict[str, Any]
    results: list[_Result]


_LINE = TypeAdapter(_Line)
_EVENT: TypeAdapter[Any] = TypeAdapter(Annotated[_Search | _Feedback, Field(discriminator="event")])


def searches(paths: Sequence[Path], reading: Reading) -> Iterator[tuple[Path, int, dict[str, Any]]]:
    """Each search once, with its file and line. Its results have gained `clicked` and `converted`, as 0 or 1."""
    # Feedback may lie in a later day's file, or in another server's. It is read first, so none lacks its search.
    actions: Actions = defaultdict(set)
    for _, _, event in _events(paths, reading, "feedback"):
        actions[event["search_id"], event["doc_id"]].add(event["action"])
    seen: set[str] = set()
    for path, line, search in _events(paths, reading, "search"):
        if search["search_id"] not in seen:
            seen.add(search["search_id"])
            for result in search["results"]:
                done = actions.pop((search["search_id"], result["doc_id"]), ())
                result |= {"clicked": int(bool(done)), "converted": int("conversion" in done)}
            yield path, line, search
    if actions:
        reading.note(
            "clicks_informative",
            f"{paths[0].parent}: {len(actions):,} clicks are left out, since no file holds their search, such as "
            f"{next(iter(actions))[0]!r}. Gather the logs of all servers in this folder.",
        )


def impressions(paths: Sequence[Path], reading: Reading) -> pd.DataFrame:
    """One row for each result shown. The context's columns begin with `context.`, and a result's with `value.`."""
    columns: dict[str, list[Any]] = {}
    lines: dict[Path, list[int]] = defaultdict(list)
    count, context_names, with_vector = 0, set[str](), set[str]()
    for path, line, search in searches(paths, reading):
        results = search["results"]
        shared = {"search_id": search["search_id"], "query": search["query"], "date": search["time"]}
        for name, value in search["context"].items():
            if name in context_names or len(context_names) < _MOST_CONTEXT_NAMES:
                context_names.add(name)
                shared[f"context.{name}"] = value
        cells = {name: [value] * len(results) for name, value in shared.items()}
        cells |= {name: [r[name] for r in results] for name in ("doc_id", "position", "clicked", "converted")}
        for name in dict.fromkeys(name for result in results for name in result["values"]):
            cells[f"value.{name}"] = [result["values"].get(name) for result in results]
        if "vector" in search and results and search["query"] not in with_vector:  # once a query, since it is large
            with_vector.add(search["query"])
            cells[QUERY_VECTOR] = [str(search["vector"])]
        for name, values in cells.items():
            column = columns.setdefault(name, [])
            column += [None] * (count - len(column)) + values
        lines[path] += [line] * len(results)
        count += len(results)
    if not count:
        raise InputError(
            f"{paths[0]} holds no search with results. Run again once the server has answered some. If another "
            "program saved the file, restore it as the server wrote it, with one JSON object a line."
        )
    for path in paths:
        reading.listing.add_file(path, "clicks")
        reading.listing.add_columns(path, len(lines.get(path, ())), {name: name for name in columns})
    for name in (name for name in columns if "." not in name):
        reading.listing.mark(paths[0], [name], name)
    first, *others = (reading.index(path, numbers) for path, numbers in lines.items())
    typed = [from_values(column + [None] * (count - len(column))) for column in columns.values()]
    return to_frame(list(columns), typed, first.append(others), reading)


def _events(paths: Sequence[Path], reading: Reading, kind: str) -> Iterator[tuple[Path, int, dict[str, Any]]]:
    for path in paths:
        damaged = []
        for number, line in enumerate(io.BytesIO(reading.bytes(path)), 1):
            # Only the pass for searches parses every line, so it alone counts the damaged ones.
            if line.isspace() or (kind == "feedback" and b'"feedback"' not in line):
                continue
            event = _parsed(line, _EVENT)
            if (written := (event or _parsed(line, _LINE)).get("log_format", FORMAT)) != FORMAT:
                raise InputError(
                    f"{path}, line {number}: the log has format {written}, and this release reads {FORMAT}. "
                    "Upgrade ltr-assets."
                )
            if event.get("event") == kind:
                yield path, number, event
            elif not event and kind == "search" and line.endswith(b"\n"):  # a line with no end is still being written
                damaged.append(number)
        broken = pd.Series("", reading.index(path, damaged))
        reading.warn("files_readable", broken, "a line is cut short or damaged", "It is left out.")


def _parsed(line: bytes, shape: TypeAdapter[Any]) -> dict[str, Any]:
    """Empty unless the line has that shape."""
    try:
        return shape.validate_json(line)
    except ValidationError:
        return {}
