"""Documents and queries out of a table that has one row for each pair."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr_assets.schema import ENGINE_SCORE, query_identity
from ltr_assets.sources.aliases import plain
from ltr_assets.sources.columns import our_names
from ltr_assets.sources.kinds import infer_kind, typed
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import clean_split
from ltr_assets.sources.values import as_text

PAIR_COLUMNS = (
    *("query_id", "query", "doc_id", "relevance", "split", "rank", "score", ENGINE_SCORE),
    *("search_id", "position", "clicked", "converted"),
)
# These are about the judging or the row, and could give the grade away. The first three are Quepid's.
_ABOUT_JUDGING = {"teamname", "casename", "caseid", "judge", "rater", "annotator", "assessor"}
# Beside text these are too. In a feature table they are ordinary names for a feature.
_MAYBE_ABOUT_JUDGING = {
    *("user", "comment", "comments", "note", "notes", "reason", "explanation", "confidence", "iteration"),
    *("id", "index", "row"),
}


def text_columns(rows: pd.DataFrame) -> list[str]:
    """Which of `title` and `text` hold words. In a feature table they may hold numbers, such as a field's BM25."""
    return [name for name in ("title", "text") if name in rows and infer_kind(rows[name]) in ("text", "category")]


def with_query_ids(rows: pd.DataFrame, known: pd.DataFrame | None) -> pd.DataFrame:
    """Rows that name their query by its text get the id of that text in `known`, or else the text as the id."""
    if "query_id" in rows:
        return rows
    if known is None:
        return rows.assign(query_id=rows["query"])
    pairs = known[["query", "query_id"]].dropna().drop_duplicates("query")
    exact = dict(zip(pairs["query"], pairs["query_id"], strict=True))
    alike = {query_identity(query): query_id for query, query_id in reversed(exact.items())}
    ids = {text: exact.get(text) or alike.get(query_identity(text), text) for text in rows["query"].dropna().unique()}
    return rows.assign(query_id=rows["query"].map(ids).astype("str"))


def with_one_id_a_spelling(rows: pd.DataFrame, reading: Reading, *, may_repeat: bool) -> pd.DataFrame:
    """Rows that name their query by its text alone get one id for all its spellings, such as `sofa` and `SOFA`.

    Unless a pair `may_repeat`, spellings that list the same document are separate searches, and stay apart.
    """
    texts = sorted(rows["query"].dropna().unique())
    chosen = {query_identity(text): text for text in texts}  # the last is the one in lower case
    if len(chosen) < len(texts):
        ids = rows["query"].map({text: chosen[query_identity(text)] for text in texts}).astype("str")
        if not may_repeat and "doc_id" in rows:
            ids = ids.mask(
                rows[["doc_id"]].assign(id=ids).duplicated().groupby(ids).transform("any") == 1, rows["query"]
            )
        others = rows["query"][ids.notna() & (ids != rows["query"])].drop_duplicates()
        reading.warn("rows_unique", others, "a query has a second spelling", "Its spellings count as one query.")
        rows = rows.assign(query=ids)
    return rows.assign(query_id=rows["query"])


def ids_from_content(content: pd.DataFrame) -> pd.Series:
    """A hash of each row's values as its id. The order of the rows and of the columns does not change it."""
    hashes = pd.util.hash_pandas_object(content[sorted(content.columns)], index=False).to_numpy()
    return pa.array(hashes >> np.uint64(1)).cast(pa.large_string()).to_pandas().set_axis(content.index)


def further_columns(rows: pd.DataFrame, *, as_features: bool = False) -> list[str]:
    taken = {*PAIR_COLUMNS, *text_columns(rows), *about_judging(rows, as_features=as_features)}
    return [name for name in rows.columns if name not in taken]


def about_judging(rows: pd.DataFrame, *, as_features: bool = False) -> list[str]:
    names = _ABOUT_JUDGING if as_features else _ABOUT_JUDGING | _MAYBE_ABOUT_JUDGING
    return [name for name in rows.columns if plain(name) in names]


def same_within(rows: pd.DataFrame, key: str, name: str) -> bool:
    column = rows[name].map(str) if rows[name].dtype == object else rows[name]
    return bool((column.groupby(rows[key], sort=False).nunique() <= 1).all())


def queries_of(rows: pd.DataFrame, columns: list[str], reading: Reading) -> pd.DataFrame:
    """One row a query, with `columns`."""
    rows = rows[rows["query_id"].notna()]
    texts = rows["query"] if "query" in rows else rows["query_id"]
    # The text may stand in the first row of its query alone.
    texts = texts.fillna(texts.groupby(rows["query_id"]).transform("first"))
    queries = rows[["query_id"]].assign(query=texts).drop_duplicates()
    again = queries[queries["query_id"].duplicated(keep=False)]
    other = again.assign(query=again["query"].map(query_identity)).drop_duplicates()
    remedy = "Write the same text in all its rows, or give the other query its own id."
    reading.error(
        "rows_unique", texts[other.index[other["query_id"].duplicated()]], "a query_id has a second text", remedy
    )
    queries = queries.drop_duplicates("query_id")
    return queries.join(_gathered(rows, "query_id", columns, "queries", reading), on="query_id")


def documents_of(rows: pd.DataFrame, columns: list[str], reading: Reading) -> pd.DataFrame:
    """One row a document, with its text and those of `columns` that describe the document."""
    path = reading.file(rows.index[0])
    rows, texts = rows[rows["doc_id"].notna()], text_columns(rows)
    if varying := [name for name in columns if _differs_for_a_document(rows, name, reading)]:
        reading.note(
            "documents_usable",
            f"{path}: columns differ for one document, and are not used: {', '.join(varying)}. "
            "To rank by them in place of text, name the file in data.features.",
        )
    reading.leave_out(rows, varying, "differs between rows of one document")
    columns = [name for name in columns if name not in varying]
    if rows["doc_id"].is_unique and (unsure := [name for name in columns if infer_kind(rows[name])]):
        reading.note(
            "documents_usable",
            f"{path}: no document occurs twice, so these are taken on trust to describe it: {', '.join(unsure)}. "
            'If one depends on the query or the grade, set it to "ignore" under [data.kinds].',
        )
    for name in texts:
        text = as_text(rows[name])
        differs = text.notna() & (text != text.groupby(rows["doc_id"]).transform("first"))
        reading.warn("rows_unique", rows["doc_id"][differs], f"a document has another {name}", "The first is used.")
    documents = rows[["doc_id"]].drop_duplicates()
    return documents.join(_gathered(rows, "doc_id", [*texts, *columns], "documents", reading), on="doc_id")


def _differs_for_a_document(rows: pd.DataFrame, name: str, reading: Reading) -> bool:
    """`3` in one row and `3.0` in another is no difference."""
    if same_within(rows, "doc_id", name):
        return False
    values = typed(rows[name], reading.trial())
    return values is not None and bool((values.groupby(rows["doc_id"]).nunique(dropna=False) > 1).any())


def with_splits(queries: pd.DataFrame, rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The queries with a `split` column taken from the graded `rows`, unless they have one already."""
    if "split" in queries or "split" not in rows:
        return queries
    splits = rows[["query_id"]].assign(split=clean_split(rows["split"], reading)).dropna().drop_duplicates()
    again = splits["query_id"].duplicated()
    remedy = "Keep all rows of a query in one split, and give different queries different ids."
    reading.error("rows_unique", splits["query_id"][again], "a query is in a second split", remedy)
    return queries.join(splits[~again].set_index("query_id"), on="query_id")


def _gathered(rows: pd.DataFrame, key: str, columns: list[str], role: str, reading: Reading) -> pd.DataFrame:
    """One row for each `key`, with each column's first value that is not blank, named as in the table `role`."""
    cells = {name: as_text(rows[name]) if rows[name].dtype == "str" else rows[name] for name in columns}
    first = pd.DataFrame(cells, rows.index).groupby(rows[key], sort=False).first()
    taken = [key, "query"] if role == "queries" else [key]
    names = our_names([*taken, *columns], role, reading.file(rows.index[0]), reading) if len(rows) else taken + columns
    return first.set_axis(names[len(taken) :], axis=1)
