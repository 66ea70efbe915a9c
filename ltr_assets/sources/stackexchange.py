"""A data set from a Stack Exchange dump: given a new question's title, find the earlier ones that users linked.

Documents know only what happened before the cut-off. The dump's own Score, ViewCount and FavoriteCount were
taken afterwards, and a question gains views and votes by being linked, so they would leak the labels.
"""

import datetime
import gzip
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from ltr_assets.config.data import SplitSettings
from ltr_assets.errors import InputError
from ltr_assets.sources.writers import write_dataset

_COLUMNS = {
    "Posts": ["Id", "PostTypeId", "ParentId", "CreationDate", "Title"],
    "Votes": ["PostId", "VoteTypeId", "CreationDate"],
    "PostLinks": ["PostId", "RelatedPostId", "LinkTypeId", "CreationDate"],
}
_QUESTION, _ANSWER = 1, 2
_UP, _DOWN, _FAVORITE = 2, 3, 5
_DUPLICATE = 3


def import_dump(dump: Path, cutoff: datetime.datetime, target: Path) -> dict[str, int]:
    """Write the data set to the new folder `target`, and give each table's number of rows."""
    posts, votes, links = (_read(dump, name) for name in _COLUMNS)
    questions = posts[posts["PostTypeId"] == _QUESTION].set_index("Id").sort_index()
    earlier, later = (questions[(questions["CreationDate"] < cutoff) == side] for side in (True, False))
    judged = links[links["PostId"].isin(later.index) & links["RelatedPostId"].isin(earlier.index)]
    if judged.empty:
        first, last = questions["CreationDate"].min(), questions["CreationDate"].max()
        raise InputError(
            f"No question asked from {cutoff:%Y-%m-%d} on links to an earlier one. The questions in {dump} run from "
            f"{str(first)[:10]} to {str(last)[:10]}: give a --cutoff a year or two before the end."
        )
    grades = (judged["LinkTypeId"].eq(_DUPLICATE) + 1).groupby([judged["PostId"], judged["RelatedPostId"]]).max()
    before = (table[table["CreationDate"] < cutoff] for table in (posts, votes, links))
    tables = {
        "documents": _documents(earlier, *before),
        "queries": _queries(later[later.index.isin(judged["PostId"])]),
        "judgments": grades.rename_axis(["query_id", "doc_id"]).reset_index(name="relevance"),
    }
    write_dataset(tables, target)
    return {name: len(table) for name, table in tables.items()}


def _documents(questions: pd.DataFrame, posts: pd.DataFrame, votes: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    def count(ids: pd.Series) -> pd.Series:
        return ids.value_counts().reindex(questions.index, fill_value=0)

    def voted(kind: int) -> pd.Series:
        return count(votes["PostId"][votes["VoteTypeId"] == kind])

    links = links[links["PostId"].isin(questions.index) & links["RelatedPostId"].isin(questions.index)]
    duplicates = links[links["LinkTypeId"] == _DUPLICATE]
    pairs = links.drop_duplicates(["PostId", "RelatedPostId"])
    linking = pairs["PostId"].map(questions["Title"]).dropna().groupby(pairs["RelatedPostId"]).agg(" ".join)
    columns = {
        "title": questions["Title"],
        "date": questions["CreationDate"].dt.strftime("%Y-%m-%d"),
        "authority": voted(_UP) - voted(_DOWN),
        "in_links": count(links["RelatedPostId"]),
        "duplicates_in": count(duplicates["RelatedPostId"]),
        "duplicates_out": count(duplicates["PostId"]),
        "favorites": voted(_FAVORITE),
        "answers": count(posts["ParentId"][posts["PostTypeId"] == _ANSWER]),
        "linking_titles": linking.reindex(questions.index),
    }
    return pd.DataFrame(columns).rename_axis("doc_id").reset_index()


def _queries(questions: pd.DataFrame) -> pd.DataFrame:
    questions, shares = questions.sort_values("CreationDate", kind="stable"), SplitSettings()
    ends = (np.array([1 - shares.validation - shares.test, 1 - shares.test]).round(9) * len(questions)).astype(int)
    columns = {
        "query": questions["Title"],
        "date": questions["CreationDate"].dt.strftime("%Y-%m-%dT%H:%M:%S"),
        "split": np.array(["train", "validation", "test"])[np.searchsorted(ends, np.arange(len(questions)), "right")],
    }
    return pd.DataFrame(columns).rename_axis("query_id").reset_index()


def _read(dump: Path, name: str) -> pd.DataFrame:
    files = (dump / f"{name}{suffix}" for suffix in (".xml", ".csv", ".xml.gz", ".csv.gz"))
    if not (path := next((file for file in files if file.is_file()), None)):
        raise InputError(f"{dump} has no {name}.xml or {name}.csv. Give the folder of an unpacked dump.")
    columns = _COLUMNS[name]
    try:
        if ".xml" in path.suffixes:
            table = _xml_rows(path, columns)
        else:
            table = pd.read_csv(path, usecols=columns, dtype="str", keep_default_na=False, na_values=[""])
        ids = {column: "Int64" for column in columns if column.endswith("Id")}
        dates = pd.to_datetime(table["CreationDate"], format="ISO8601", utc=True).dt.tz_localize(None)
        return table.astype(ids).assign(CreationDate=dates)
    except (ValueError, ElementTree.ParseError, OSError, EOFError, zlib.error) as error:
        reason = str(error).partition(". You might")[0]
        raise InputError(f"{path} is not a dump's {name} table: {reason}. Unpack or export it again.") from None


def _xml_rows(path: Path, columns: list[str]) -> pd.DataFrame:
    rows = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        events = ElementTree.iterparse(file, events=("start",))
        _, root = next(events)
        for _, row in events:
            rows.append([row.get(column) for column in columns])
            root.clear()
    return pd.DataFrame(rows, columns=columns, dtype="str")
