"""TREC's topics, documents, qrels and runs. MS MARCO's qrels have the same form."""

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
_SGML = re.compile(r"<DOC>", re.IGNORECASE)
_SGML_ID = re.compile(r"<DOCNO>([^<]*)</DOCNO>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_SHORT_QREL = re.compile(r"\s*[^\s,;|]+ +[^\s,;|]+ +[+-]?[\d.]+\s*")
_SGML_COLUMNS = {"queries": ["query_id", "query"], "documents": ["doc_id", "text"]}
# As in trec_eval, a run's order comes from its scores, and its ranks are not read.
_FIELDS = {
    "judgments": ({"query_id": 0, "doc_id": 2, "relevance": 3}, "query 0 document grade"),
    "candidates": ({"query_id": 0, "doc_id": 2, "score": 4}, "query Q0 document rank score name"),
}


def recognises(lines: list[str], role: str) -> bool:
    content = [line.strip() for line in lines if line.strip() and not line.startswith("#")] or [""]
    if role in _SGML_COLUMNS:
        return bool(_SGML.match(content[0])) or (role == "queries" and any(map(_TOPIC.match, content)))
    if role == "judgments" and all(map(_SHORT_QREL.fullmatch, content)):
        return True
    return role in _FIELDS and bool((_QREL if role == "judgments" else _RUN).fullmatch(content[0]))


def read(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    if role in _SGML_COLUMNS:
        return _records(text, path, role, reading)
    fields, form = _FIELDS[role]
    lines, numbers = content_lines(text)
    words = pc.ascii_split_whitespace(lines)
    counts = pc.list_value_length(words).to_numpy()
    if counts[0] == 3:
        fields, form = {"query_id": 0, "doc_id": 1, "relevance": 2}, "query document grade"
    if len(wrong := np.flatnonzero(counts != counts[0] if role == "judgments" else counts < 5)):
        line = lines[wrong[0]].as_py()[:80]
        raise InputError(f"{path}, line {numbers[wrong[0]]}: {line!r} is not `{form}`. Correct or remove the line.")
    table = pa.table({name: pc.list_element(words, place) for name, place in fields.items()})
    return table.to_pandas().set_axis(reading.index(path, numbers))


def content_lines(text: str) -> tuple[pa.Array, np.ndarray]:
    """The lines that are neither blank nor comments, with their numbers."""
    lines = pc.ascii_trim_whitespace(pa.array(text.split("\n"), pa.large_string()))
    kept = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "#"))
    return lines.filter(kept), np.flatnonzero(kept.to_numpy(zero_copy_only=False)) + 1


def _records(text: str, path: Path, role: str, reading: Reading) -> pd.DataFrame:
    """Topics, or `<DOC>` records, in which CACM writes its queries too."""
    is_topics = role == "queries" and _TOPIC.search(text)
    before, *records = (_TOPIC if is_topics else _SGML).split(text)
    rows, lines, line = [], [], before.count("\n") + 1
    for record in records:
        if not (found := _topic(record) if is_topics else _document(record)):
            lack = "a topic lacks its number, or its <title> or <query>" if is_topics else "a <DOC> lacks its <DOCNO>"
            raise InputError(f"{path}, line {line}: {lack}. Add it.")
        rows.append((found[0], " ".join(html.unescape(found[1]).split())))
        lines.append(line)
        line += record.count("\n")
    return pd.DataFrame(rows, reading.index(path, lines), _SGML_COLUMNS[role], dtype="str")


def _topic(record: str) -> tuple[str, str] | None:
    number, query = _TOPIC_ID.search(record), _TOPIC_QUERY.search(record)
    # Early topics are numbered 051, and their qrels 51.
    return (re.sub(r"^0+(?=\d+$)", "", number[1] or number[2]), query[1]) if number and query else None


def _document(record: str) -> tuple[str, str] | None:
    number = _SGML_ID.search(record)
    return (number[1].strip(), _TAG.sub(" ", record[number.end() :])) if number else None
