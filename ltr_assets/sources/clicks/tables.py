"""A log's groups and graded rows as the tables of a corpus."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.schema import ENGINE_SCORE, PAIR, Corpus, column_kind
from ltr_assets.sources.reading import Reading

_VALUE = "value."
_FLAGGED_LEVELS = 8


def has_text(corpus: Corpus) -> bool:
    return bool({"title", "text"} & set(corpus.documents))


def with_values(corpus: Corpus, logged: pd.DataFrame, reading: Reading) -> Corpus:
    """Give the documents each logged value that they lack, as it was last logged. Serving falls back on that."""
    names = [name for name in logged if name != "doc_id"]
    if not has_text(corpus):
        # A feature table holds numbers only, so a category becomes a flag for each of its commonest values.
        words = [name for name in names if column_kind(logged[name]) == "category"]
        levels = {name: logged[name].value_counts().index[:_FLAGGED_LEVELS].tolist() for name in words}
        reading.notes["flags"] = {f"{name}={level}": [name, level] for name in words for level in levels[name]}
        return corpus
    documents = corpus.documents
    if lacking := [name for name in names if name not in documents]:
        latest = logged.groupby("doc_id", observed=True)[lacking].last()
        latest = latest.astype({name: float for name in lacking if column_kind(latest[name]) == "number"})
        documents = documents.join(latest.set_axis(latest.index.astype("str")), on="doc_id")
    return replace(corpus, documents=documents)


def with_rows(corpus: Corpus, groups: pd.DataFrame, pairs: pd.DataFrame, flags: dict, *, shown: bool) -> Corpus:
    """`groups` has `query_row`, and `pairs` has `query`: both are row numbers of the corpus's queries.

    What was `shown` becomes the candidates. For clicks alone, a group has all of its query's feature rows, or
    retrieves its candidates.
    """
    row, ids = groups["query_row"].to_numpy(), corpus.queries["query_id"].array
    values = {name: name.removeprefix(_VALUE) for name in pairs if name.startswith(_VALUE)}
    listed = pairs[[*PAIR, *pairs.columns.intersection([ENGINE_SCORE]), *values]].rename(columns=values)
    candidates = features = None
    if has_text(corpus):
        candidates = listed if shown else None
    else:
        for flag, (name, level) in flags.items():
            listed[flag] = listed[name].eq(level).astype(np.float32).where(listed[name].notna())
        features = listed.drop(columns=list({name for name, _ in flags.values()}))
        if corpus.features is not None:
            if shown:
                asked = features.assign(_asked=ids.take(pairs["query"].to_numpy()))
            else:
                asked = groups[["query_id"]].assign(_asked=ids.take(row))
            features = _joined(asked, corpus.features)
        elif not shown:
            features = features.iloc[:0]
    return replace(
        corpus,
        queries=groups.drop(columns="query_row"),
        judgments=pairs[[*PAIR, "relevance"]],
        candidates=candidates,
        features=features,
        query_vectors=None if corpus.query_vectors is None else corpus.query_vectors[row],
    )


def _joined(asked: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a ready feature table for each group. A value that the log has too is taken from the log."""
    keys = ["_asked", "doc_id"] if "doc_id" in asked else ["_asked"]
    table = table.drop(columns=ENGINE_SCORE, errors="ignore").rename(columns={"query_id": "_asked"})
    table = table.drop(columns=[name for name in asked if name in table and name not in keys])
    joined = asked.assign(_line=asked.index).merge(table, on=keys)
    return joined.set_index("_line").rename_axis(None).drop(columns="_asked")
