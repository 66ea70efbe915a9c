"""Writes tables as CSV, LETOR and TREC files for other tools. A new folder appears whole or not at all."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.files import written_aside
from ltr_assets.metrics import ranked
from ltr_assets.schema import PAIR


def write_dataset(tables: Mapping[str, pd.DataFrame], target: Path) -> None:
    """A new data set's folder, with one CSV file a table."""
    with _new_folder(target) as folder:
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)


def write_run_files(
    target: Path, tables: Mapping[str, pd.DataFrame], judgments: pd.DataFrame, scores: pd.DataFrame, *, letor: bool
) -> list[str]:
    """A new folder with each split's feature table, and the test `scores` and judgments in TREC's formats.

    `judgments` has a `split` column. A row that it does not name gets the grade 0.
    """
    with _new_folder(target) as folder:
        queries = 0
        for split, table in tables.items():
            features = [name for name in table if name not in (*PAIR, "relevance")]
            table = table[[*PAIR, *features]].merge(judgments[[*PAIR, "relevance"]], how="left", on=PAIR)
            table = table.fillna({"relevance": 0})
            if letor:
                write_letor(table, features, folder / f"{split}.txt", first_qid=queries + 1)
            else:
                table[[*PAIR, "relevance", *features]].to_csv(folder / f"{split}.csv", index=False)
            queries += table["query_id"].nunique()
        (folder / "trec").mkdir()  # a subfolder, so that the folder itself reads back as a feature table
        write_qrels(judgments[judgments["split"] == "test"], folder / "trec" / "qrels.txt")
        for name in scores.columns.difference(PAIR):
            write_run(scores, folder / "trec" / f"{name}.run", score=name, name=name)
        return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


@contextmanager
def _new_folder(target: Path) -> Iterator[Path]:
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target} already exists. Name a new folder, or remove that one.")
    with written_aside(target.resolve()) as folder:
        folder.mkdir()
        yield folder


def write_letor(table: pd.DataFrame, features: Sequence[str], path: Path, *, first_qid: int = 1) -> None:
    """Rows grouped by query. Other readers want a number as the qid, so the real ids go in each row's comment."""
    table = table.assign(_qid=pd.factorize(table["query_id"])[0] + first_qid).sort_values("_qid", kind="stable")
    form = " ".join(["%.9g qid:%d", *(f"{number}:%.9g" for number in range(1, len(features) + 1))])
    ids = zip(_words(table["doc_id"]), _words(table["query_id"]), strict=True)
    rows = zip(table[["relevance", "_qid", *features]].to_numpy(float), ids, strict=True)
    names = (f"# feature {number}: {' '.join(name.split())}" for number, name in enumerate(features, 1))
    lines = (f"{form % tuple(row)} # docid = {doc_id} query = {query_id}" for row, (doc_id, query_id) in rows)
    _write_lines(path, chain(names, lines))


def write_run(run: pd.DataFrame, path: Path, *, score: str = "score", name: str = "ltr") -> None:
    """A TREC run of `query_id`, `doc_id` and the column `score`, with every digit, so that no new ties appear."""
    run = ranked(run, score=score)
    rows = zip(_words(run["query_id"]), _words(run["doc_id"]), run["rank"], run[score].astype(float), strict=True)
    _write_lines(path, (f"{query} Q0 {doc} {rank} {value!r} {name}" for query, doc, rank, value in rows))


def write_qrels(judgments: pd.DataFrame, path: Path) -> None:
    rows = zip(_words(judgments["query_id"]), _words(judgments["doc_id"]), judgments["relevance"], strict=True)
    _write_lines(path, (f"{query} 0 {doc} {grade:.15g}" for query, doc, grade in rows))


def _words(ids: pd.Series) -> list[str]:
    """These formats split at spaces and skip lines that begin with #, so those are written as in a URL."""
    return [re.sub(r"\s|^#|%(?=20|09|0A|0D|23|25)", lambda match: quote(match[0]), text) for text in ids]


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
