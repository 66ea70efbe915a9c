"""TREC's topics, qrels and runs. MS MARCO's qrels have the same form."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr_assets.errors import InputError
from ltr_assets.sources.reading import Reading

_QREL = re.compile(r"\s*\S+\s+(Q?[\d.]+)\s+\S+\s+[+-]?[\d.]+\s*", re.IGNORECASE)
_RUN = re.compile(r"\s*\S+\s+(Q?\d+)\s+\S+\s+\d+\s+[+-]?[\d.]\S*(\s.*)?", re.IGNORECASE)
_TOPIC = re.compile(r"<top(?:ic)?(?=[\s>])", re.IGNORECASE)
_TOPIC_ID = re.compile(r"""^\s+(?:number|id)=["']([^"']+)|<num>\s*+(?:Number:)?\s*+([^\s<]+)""", re.IGNORECASE)
_TOPIC_QUERY = re.compile(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", re.IGNORECASE)
# As in trec_eval, a run's order comes from its scores, and its ranks are not read.
_FIELDS = {
    "judgments": ({"query_id": 0, "doc_id": 2, "relevance": 3}, "query 0 document grade"),
    "candidates": ({"query_id": 0, "doc_id": 2, "score": 4}, "query Q0 document rank score name"),
}


def recognises(lines: list[str], role: str) -> bool:
    if role == "queries":
        return any(_TOPIC.match(line.strip()) for line in lines)
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    return role in _FIELDS and bool((_QREL if role == "judgments" else _RUN).fullmatch(first))


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    if role == "queries":
        return _topics(text, path, reading)
    fields, form = _FIELDS[role]
    lines, numbers = content_lines(text)
    words = pc.ascii_split_whitespace(lines)
    counts = pc.list_value_length(words).to_numpy()
    if len(wrong := np.flatnonzero(counts != 4 if role == "judgments" else counts < 5)):
        line = lines[wrong[0]].as_py()[:80]
        raise InputError(f"{path}, line {numbers[wrong[0]]}: {line!r} is not `{form}`. Correct or remove the line.")
    table = pa.table({name: pc.list_element(words, place) for name, place in fields.items()})
    return table.to_pandas().set_axis(reading.index(path, numbers))


def content_lines(text: str) -> tuple[pa.Array, np.ndarray]:
    """The lines that are neither blank nor comments, with their numbers."""
    lines = pc.ascii_trim_whitespace(pa.array(text.split("\n"), pa.large_string()))
    kept = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "#"))
    return lines.filter(kept), np.flatnonzero(kept.to_numpy(zero_copy_only=False)) + 1


def _topics(text: str, path: Path, reading: Reading) -> pd.DataFrame:
    before, *topics = _TOPIC.split(text)
    rows, lines, line = [], [], before.count("\n") + 1
    for topic in topics:
        number, query = _TOPIC_ID.search(topic), _TOPIC_QUERY.search(topic)
        if not (number and query):
            raise InputError(f"{path}, line {line}: a topic lacks its number, or its <title> or <query>. Add it.")
        query_id = number[1] or number[2]
        # Early topics are numbered 051, and their qrels 51.
        rows.append((re.sub(r"^0+(?=\d+$)", "", query_id), " ".join(html.unescape(query[1]).split())))
        lines.append(line)
        line += topic.count("\n")
    return pd.DataFrame(rows, reading.index(path, lines), ["query_id", "query"], dtype="str")
