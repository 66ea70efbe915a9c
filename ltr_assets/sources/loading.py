"""A table from its files: required columns are present, and parts are joined."""

from pathlib import Path

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.formats import read_table, search_log
from ltr_assets.sources.inputs import split_of
from ltr_assets.sources.raters import with_raters_grade
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.server_logs import is_search_log
from ltr_assets.sources.values import as_text

WITHOUT_LABELS = "To start from documents alone, pass --baseline-only to `ltr run`."
_QUERY = ("query_id", "query")
# Each entry lists columns of which one is needed.
_REQUIRED: dict[str, list[tuple[str, ...]]] = {
    "documents": [("doc_id",), ("text", "title")],
    "queries": [("query",)],
    "judgments": [_QUERY, ("relevance",)],
    "reviews": [_QUERY, ("doc_id",), ("relevance",)],
    "candidates": [_QUERY, ("doc_id",)],
    "features": [_QUERY],
    "clicks": [(*_QUERY, "search_id"), ("doc_id",)],
    "must_pass": [("query",), ("doc_id",), ("worst_rank",)],
    "document_vectors": [("doc_id",)],
    "query_vectors": [("query_id",)],
}


def load(paths: list[Path], role: str, reading: Reading) -> pd.DataFrame:
    """The rows of all `paths`. A graded file whose name is a split's gives its rows that split."""
    if role == "clicks" and (logs := list(filter(is_search_log, paths))):
        others = [path for path in paths if path not in logs]
        return pd.concat(
            [*([_with_clicked(load(others, role, reading))] if others else []), search_log.impressions(logs, reading)]
        )
    parts = [_part(path, role, reading) for path in paths]
    if len(parts) == 1:
        return parts[0]
    columns = list(dict.fromkeys(name for part in parts for name in part))
    for number, (path, part) in enumerate(zip(paths, parts, strict=True)):
        lacking = [name for name in columns if name not in part and name != "split"]
        if path in reading.sparse and all(name.startswith("feature_") for name in lacking):
            parts[number] = part.reindex(columns=[*part, *lacking], fill_value=0.0)
        elif lacking and role == "clicks":
            parts[number] = _with_clicked(part)
        elif lacking and role != "reviews":
            other = next(other for other, frame in zip(paths, parts, strict=True) if lacking[0] in frame)
            raise InputError(
                f"{path} and {other.name} are both read as {role}, but only the second has {lacking[0]!r}. "
                f"Give them the same columns, or name the one to read: data.{role} in ltr.toml."
            )
    return pd.concat(parts)


def _with_clicked(part: pd.DataFrame) -> pd.DataFrame:
    """Beside other files of a log, one that has no `clicked` holds results that were shown, or else clicks."""
    if {"clicked", "action", "ubi_action"} & set(part):
        return part
    return part.assign(clicked="0" if "position" in part else "1")


def _part(path: Path, role: str, reading: Reading) -> pd.DataFrame:
    frame = read_table(path, role, reading)
    if role == "judgments" and "relevance" not in frame:
        frame = with_raters_grade(frame, reading)
    if lacking := [wanted for wanted in _REQUIRED[role] if not any(name in frame for name in wanted)]:
        hint = f'It is read as the {role}; if it is another table, name it under [data], as in clicks = "{path.name}".'
        if role == "judgments" and _QUERY in lacking and ("title" in frame or "text" in frame):
            hint += f" {WITHOUT_LABELS}"
        raise InputError(f"{missing_column(lacking, list(frame.columns), path)} {hint}")
    if role in ("judgments", "features") and "split" not in frame and (split := split_of(path, reading.settings)):
        frame = pd.concat([frame, pd.Series(split, frame.index, name="split")], axis=1)
    # Files of different formats may type their ids differently.
    texts = {name: as_text(frame[name]) for name in (*_QUERY, "doc_id") if name in frame}
    if role == "reviews":
        texts = {name: text.str.replace(r"^'([=+\-@])", r"\1", regex=True) for name, text in texts.items()}
    frame = frame.assign(**texts)
    return _without_bare_queries(frame, reading) if role == "judgments" and "doc_id" in frame else frame


def _without_bare_queries(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Judging tools write a row with a query alone if it has no results, or none that is rated."""
    query = "query" if "query" in frame else "query_id"
    bare = frame[frame["doc_id"].isna() & frame[query].notna()]
    for name in bare.columns.intersection(["relevance", "title", "text"]):
        bare = bare[as_text(bare[name]).isna()]
    if not 0 < len(bare) < len(frame):
        return frame
    reading.warn("queries_usable", bare[query], "a row has a query, but no document and no grade", "It is left out.")
    return frame.drop(bare.index)
