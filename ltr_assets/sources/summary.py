"""Describes a data set: the counts that `ltr validate` prints, and the `ltr.toml` that `ltr init` writes."""

import json
import os
from pathlib import Path
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, PAIR, SPLITS, Corpus, Finding, column_kind
from ltr_assets.sources.corpus import read_corpus, read_files
from ltr_assets.sources.inputs import ROLES, find_tables
from ltr_assets.sources.reading import InvalidData, Reading
from ltr_assets.sources.splits import assign_splits

_OFFERED = (("labels", "gain"), ("gate", "min_gain"))


def counts(corpus: Corpus) -> dict[str, int]:
    found = {"documents": len(corpus.documents), "queries": len(corpus.queries), "judgments": len(corpus.judgments)}
    if corpus.listed_pairs is not None:
        found["candidates"] = len(corpus.listed_pairs)
    if corpus.features is not None:
        found["features"] = len(corpus.features.columns.difference([*PAIR, ENGINE_SCORE]))
    return found


def examine(folder: Path, settings: Settings) -> tuple[dict[str, int], list[Finding], list[dict[str, Any]]]:
    """The counts of a data set and of its splits, if it is valid; all that reading found; and the list of its files."""
    reading = Reading(settings)
    try:
        corpus = read_corpus(folder, settings) if settings.synthetic.enabled else read_files(folder, reading)
        splits = assign_splits(corpus.queries, settings.split)[0]
    except InputError as error:
        findings = (
            error.findings if isinstance(error, InvalidData) else [Finding("files_readable", "error", str(error))]
        )
        # Reading stopped early, so a column that no step has used yet is not known to be unused.
        return {}, list(findings), [entry | {"columns": {}} for entry in reading.listing.entries(folder)]
    sizes = {f"{name}_queries": int(splits.eq(name).sum()) for name in SPLITS}
    return counts(corpus) | sizes, corpus.findings, reading.listing.entries(folder)


def settings_text(folder: Path, reading: Reading, corpus: Corpus | None) -> str:
    """Guesses are written as comments, so that the file changes nothing until it is edited."""
    settings = reading.settings
    lines = ["# Lines that begin with # show what was understood, or a default. Remove the # to change one."]
    if corpus is not None:
        lines.append(f"# Found: {', '.join(f'{count:,} {name}' for name, count in counts(corpus).items())}.")
        lines += _understood(corpus)
    given = settings.model_dump(exclude_unset=True)
    tables: dict[str, dict[str, Any]] = {"": {"name": folder.resolve().name}}
    files = {role: paths for role, paths in find_tables(folder, settings).items() if role in ROLES}
    names = {role: [Path(os.path.relpath(path, folder)).as_posix() for path in paths] for role, paths in files.items()}
    tables["data"] = {role: paths[0] for role, paths in names.items() if len(paths) == 1}
    lines += [f"# The {role} are in {json.dumps(paths)}." for role, paths in names.items() if len(paths) > 1]
    tables["data.columns"] = dict(reading.renamed) or {"doc_id": "your column"}
    if corpus is not None and corpus.features is None:
        further = corpus.documents.drop(columns=["doc_id", "title", "text", "date", "authority"], errors="ignore")
        tables["data.kinds"] = {name: column_kind(column) for name, column in further.items()}
    notes = {
        "data.columns": "Our name on the left, yours on the right.",
        "data.kinds": "Further columns of the documents: text, category, number, date or ignore.",
    }
    is_table = corpus is not None and corpus.features is not None
    for table, name in (("baseline", "columns") if is_table else ("text", "language"), *_OFFERED):
        section = getattr(Settings(), table)
        tables[table], notes[table] = {name: getattr(section, name)}, type(section).model_fields[name].description
    chosen = _tables(given)
    for table in tables | chosen:
        lines += ["", f"[{table}]"] if table else [""]
        lines += [f"# {notes[table]}"] if table in notes else []
        values = chosen.get(table, {})
        lines += [f"# {_line(name, value)}" for name, value in tables.get(table, {}).items() if name not in values]
        lines += [_line(name, value) for name, value in values.items() if value is not None]
    return "\n".join(lines) + "\n"


def _understood(corpus: Corpus) -> list[str]:
    if (listed := corpus.listed_pairs) is None:
        return []
    lines = [
        f"# Your engine's order is {'known' if ENGINE_SCORE in listed else 'not known: it needs a column `rank`'}."
    ]
    if names := [name for name in listed if name not in (*PAIR, ENGINE_SCORE)]:
        lines.append(f"# The features are {json.dumps(names, ensure_ascii=False):.1000}.")
    return lines


def _tables(values: dict[str, Any], table: str = "") -> dict[str, dict[str, Any]]:
    tables = {table: {name: value for name, value in values.items() if not isinstance(value, dict)}}
    for name, value in values.items():
        if isinstance(value, dict):
            tables |= _tables(value, f"{table}.{name}".lstrip("."))
    return tables


def _line(name: str, value: Any) -> str:
    key = name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
