"""`grade qid:1 1:0.5 2:0.1 # comment`: LETOR and SVMlight, LightGBM's layout, and RankLib's judgment lists."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.errors import InputError
from ltr_assets.sources.columns import MAX_COLUMNS
from ltr_assets.sources.formats.trec import content_lines
from ltr_assets.sources.inputs import group_file
from ltr_assets.sources.reading import Reading

_ROW = re.compile(r"\s*[+-]?[\d.]+\s+(qid:\S|\d+:[+-]?[\d.n])")
_KEYWORDS = re.compile(r"^# *qid: *([^:\s]+): *(.*?)(?:\*\d+)?$")
_FEATURE_NAME = re.compile(r"^# feature (\d{1,5}): (.+)$")
_FEATURE = re.compile(
    r"\d{1,9}:([+-]?(\d++\.?\d*+|\.\d+)(e[+-]?\d+)?|[+-]?nan|[+-]?inf(inity)?)", re.IGNORECASE | re.ASCII
)
_ROWS_AT_ONCE = 20_000


def recognises(lines: list[str], role: str) -> bool:
    first = next((line for line in lines if line.strip() and not line.startswith("#")), None)
    if first is None:
        return any(line.startswith("#") for line in lines) and role in ("judgments", "features")
    return bool(_ROW.match(first)) and role in ("judgments", "features", "reviews")


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    lines, numbers = content_lines(text)
    if not len(lines):
        raise InputError(f"{path} holds only comments. Export it again, or remove it.")
    index = reading.index(path, numbers)
    notes = [line.strip() for line in text.split("\n", numbers[0] - 1)[:-1]]
    has_qid = "qid:" in lines[0].as_py().partition("#")[0]
    heads, blocks = [], []
    for start in range(0, len(lines), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        head, block = _parse(lines[part], index[part], has_qid, reading)
        heads.append(head)
        blocks.append(block)
        reading.check_size(path, 4 * len(lines) * block.shape[1])
    width = max(block.shape[1] for block in blocks)
    matrix = np.concatenate([np.pad(block, ((0, 0), (0, width - block.shape[1]))) for block in blocks])
    first = 0 if width and matrix[:, 0].any() else 1
    names = {int(match[1]): match[2] for note in notes if (match := _FEATURE_NAME.match(note))}
    columns = [names.get(number, f"feature_{number}") for number in range(first, width)]

    rows = pa.concat_tables(heads).to_pandas().set_axis(index)
    if not has_qid:
        rows["query_id"] = _groups(path, len(rows), reading)
    keywords = {match[1]: match[2] for note in notes if (match := _KEYWORDS.match(note))}
    rows = rows.assign(**_described(rows, keywords, has_features=bool(columns))).drop(columns="comment")
    reading.sparse.add(path)
    return pd.concat([rows, pd.DataFrame(matrix[:, first:], index, columns, copy=False)], axis=1)


def _parse(lines: pa.Array, index: pd.Index, has_qid: bool, reading: Reading) -> tuple[pa.Table, np.ndarray]:
    halves = pc.split_pattern(lines, "#", max_splits=1)
    words = pc.ascii_split_whitespace(pc.ascii_rtrim_whitespace(pc.list_element(halves, 0)))
    head = {"relevance": pc.list_element(words, 0), "comment": _second(halves)}
    if has_qid:
        named = pc.starts_with(_second(words), "qid:").fill_null(False).to_numpy(zero_copy_only=False)
        if not named.all():
            line = lines[named.argmin()].as_py()[:40]
            raise InputError(f"{reading.where(index[named.argmin()])}: {line!r} has no qid. Write `grade qid:1 ...`.")
        head["query_id"] = pc.utf8_slice_codeunits(_second(words), len("qid:"))

    features = pc.list_slice(words, 1 + has_qid)
    cells, row = features.flatten(), pc.list_parent_indices(features).to_numpy()
    pairs = pc.split_pattern(cells, ":", max_splits=1)
    try:
        column = pc.list_element(pairs, 0).cast(pa.uint32()).to_numpy()
        values = pc.list_element(pairs, 1).cast(pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        wrong = next((place for place, cell in enumerate(cells.to_pylist()) if not _FEATURE.fullmatch(cell)), 0)
        raise InputError(
            f"{reading.where(index[row[wrong]])}: {cells[wrong].as_py()[:40]!r} is not a feature. "
            "Write it as number:value, such as 3:0.25."
        ) from None
    if column.max(initial=0) > MAX_COLUMNS:
        raise InputError(
            f"{reading.where(index[row[column.argmax()]])}: feature {column.max()} is past the limit of "
            f"{MAX_COLUMNS:,}. Number the features from 1 without gaps."
        )
    cell = row * (MAX_COLUMNS + 1) + column
    if (np.diff(cell) <= 0).any() and (again := pd.Index(cell).duplicated()).any():
        place = again.argmax()
        raise InputError(f"{reading.where(index[row[place]])}: feature {column[place]} is given twice. Keep one.")
    block = np.zeros((len(lines), column.max(initial=0) + 1), np.float32)
    block[row, column] = values
    return pa.table(head), block


def _second(lists: pa.Array) -> pa.Array:
    return pc.list_slice(lists, 1, 2, return_fixed_size_list=True).flatten()


def _described(rows: pd.DataFrame, keywords: dict[str, str], *, has_features: bool) -> dict[str, pd.Series]:
    """The `doc_id` and `query` in the rows' comments: LETOR's `# docid = X`, or RankLib's `# 7555 rambo`."""
    comments = pa.array(rows["comment"])
    told = {"query": rows["query_id"].map(keywords).astype("str")} if keywords else {}

    def found(pattern: str) -> pd.Series:
        return pc.struct_field(pc.extract_regex(comments, pattern), 0).to_pandas().set_axis(rows.index)

    if (ids := found(r"(?i)doc_?id\s*[=:]\s*(?P<id>\S+)")).notna().all():
        return told | {"doc_id": ids}
    ids = found(r"^\s*(?P<id>\S+)")
    if has_features and (ids.hasnans or rows[["query_id"]].assign(doc_id=ids).duplicated().any()):
        return told
    if not has_features and (words := found(r"^\s*\S+\s+(?P<words>.+)")).notna().any():
        told["query"] = told.get("query", words).fillna(words)
    return told | {"doc_id": ids}


def _groups(path: Path, rows: int, reading: Reading) -> pd.api.extensions.ExtensionArray:
    if not (file := group_file(path)):
        raise InputError(f"{path} has no qid in its rows. Add them, or list each query's size in {path.name}.query.")
    reading.listing.add_file(file, "group sizes")
    lines, numbers = content_lines(reading.text(file))
    for size, number in zip(lines.to_pylist(), numbers, strict=True):
        if not re.fullmatch(r"[0-9]{1,9}", size):
            raise InputError(f"{file}, line {number}: {size[:40]!r} is not a number of rows. Write one on each line.")
    sizes = lines.cast(pa.int64()).to_numpy()
    if sizes.sum() != rows:
        raise InputError(f"{file} adds up to {sizes.sum():,} rows, but {path.name} has {rows:,}. Export both again.")
    ids = [f"{path.name.removesuffix('.gz')}-{number + 1}" for number in range(len(sizes))]
    return pd.array(ids, dtype="str").repeat(sizes)
