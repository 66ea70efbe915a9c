"""Data sets that are fetched by name: `travel`, and `ir_datasets:NAME`. Each is built once, then read as a folder."""

import datetime
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import file_digest, written_aside

IR_DATASETS = "ir_datasets:"
TRAVEL_URL = (
    "https://raw.githubusercontent.com/gagolews/teaching-data/"
    "0a4424b1215b4f979952c3ba9450baaa79471cd2/travel_stackexchange_com_2017"
)
TRAVEL_FILES = {
    "Posts.csv.gz": "107832d619e4b0d0a949126c7bdd54e0c6a2dad86a9f057b8e5ae28f31c41c2c",
    "Votes.csv.gz": "3f47c866e53dc192c9856a8d9e8999b31771a9af3a2bd7ca7289e4d8a8e4d5ff",
    "PostLinks.csv.gz": "64b4802a65f911481c22f3d3d648eef0bf2d18d1094aafd352ff69e48feb87b4",
}
_TRAVEL_CUTOFF = datetime.datetime(2016, 1, 1)
_MAX_DOWNLOAD_BYTES = 20_000_000
_TIMEOUT_SECONDS = 30


def fetch_dataset(name: str, target_root: Path) -> Path | None:
    """The folder under `target_root` of the data set `name`, or None if it is not one that can be fetched."""
    if name != "travel" and not name.startswith(IR_DATASETS):
        return None
    folder = target_root / (re.sub(r"[^\w.]+", "-", name.removeprefix(IR_DATASETS)).strip(".-") or "unnamed")
    if not folder.is_dir():
        _travel(folder) if name == "travel" else _ir_dataset(name.removeprefix(IR_DATASETS), folder)
    return folder


def _travel(folder: Path) -> None:
    from ltr_assets.sources.stackexchange import import_dump

    source = os.environ.get("LTR_TRAVEL_URL", TRAVEL_URL).rstrip("/")
    print(f"Downloading Travel Stack Exchange (6 MB, by its users, CC BY-SA 3.0) from {source}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as dump, written_aside(folder) as partial:
        for name, checksum in TRAVEL_FILES.items():
            _download(f"{source}/{name}", Path(dump, name), checksum)
        import_dump(Path(dump), _TRAVEL_CUTOFF, partial)


def _download(url: str, path: Path, checksum: str) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    remedy = "Try again, set LTR_TRAVEL_URL to a mirror, or build it from a dump with `ltr import stackexchange`."
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            path.write_bytes(response.read(_MAX_DOWNLOAD_BYTES))
    except (OSError, HTTPException, ValueError) as error:
        raise LtrError(f"Could not download {url}: {error}. {remedy}") from None
    if file_digest(path) != checksum:
        raise LtrError(f"{url} does not have the expected checksum, so it was not used. {remedy}")


def _ir_dataset(name: str, folder: Path) -> None:
    try:
        import ir_datasets
    except ImportError:
        raise InputError("ir_datasets is not installed. Run: pip install ir_datasets") from None
    try:
        dataset = ir_datasets.load(name)
    except KeyError:
        raise InputError(f"ir_datasets has no {name!r}. Its catalogue is at https://ir-datasets.com.") from None
    if not (dataset.has_docs() and dataset.has_queries() and dataset.has_qrels()):
        raise InputError(f"ir_datasets' {name!r} lacks documents, queries or qrels. Name a part, such as {name}/test.")
    tables = {
        "documents": map(_document, dataset.docs_iter()),
        "queries": ({"query_id": query.query_id, "query": query.default_text()} for query in dataset.queries_iter()),
        "judgments": (_fields(qrel, "query_id", "doc_id", "relevance") for qrel in dataset.qrels_iter()),
    }
    if dataset.has_scoreddocs():
        tables["candidates"] = (_fields(row, "query_id", "doc_id", "score") for row in dataset.scoreddocs_iter())
    with written_aside(folder) as partial:
        partial.mkdir()
        for table, rows in tables.items():
            with (partial / f"{table}.jsonl").open("w", encoding="utf-8") as file:
                file.writelines(f"{json.dumps(row)}\n" for row in rows)


def _document(document: Any) -> dict[str, Any]:
    texts = {name: getattr(document, name, None) for name in ("title", "text", "abstract", "body")}
    title, *bodies = (text if isinstance(text, str) else None for text in texts.values())
    text = next((body for body in bodies if body is not None), None)
    return {"doc_id": document.doc_id, "text": document.default_text() if text is None else text} | (
        {"title": title} if title else {}
    )


def _fields(row: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
