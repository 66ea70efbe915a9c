"""Turns a log into a data set: its splits, its groups with their grades and candidates, and its history.

Clicks of the test split reach the test labels and the history after the gate, and nothing else.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import HISTORY_UNTIL, SPLITS, Corpus, column_kind, query_identity
from ltr_assets.sources.clicks.bias import examination_curve, examined
from ltr_assets.sources.clicks.grades import draws, graded
from ltr_assets.sources.clicks.log import Log
from ltr_assets.sources.clicks.roles import assign_roles, context_of_queries, own_name
from ltr_assets.sources.clicks.searches import without_crawlers
from ltr_assets.sources.clicks.tables import has_text, with_rows, with_values
from ltr_assets.sources.clicks.timeline import history_times, in_order
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.references import matched

_MOST_COUNTED_CONTEXTS = 4
_FEW_VALUES = 3


def with_click_labels(corpus: Corpus, log: Log, reading: Reading, *, has_query_text: bool) -> Corpus:
    """The corpus with a row in `queries` for each training group: a query, or else one search."""
    rows = _of_known_queries(log, corpus.queries, reading)
    queries, path = corpus.queries, reading.file(rows.index[0])
    one_id_a_search = log.single and log.shows_results and rows["query"].nunique() > 0.9 * rows["search"].nunique()
    if not has_query_text and (one_id_a_search or len(queries) == 1):
        queries = queries.assign(query="")
    texts, distinct = pd.factorize(queries["query"])
    keys = pd.Categorical([query_identity(text) for text in distinct])[texts]
    if one_id_a_search and "date" in queries and rows["began"].isna().all() and queries["date"].notna().all():
        rows["began"] = rows["time"] = queries["date"].to_numpy()[rows["query"]]

    # Without times, the file's order stands for them where whole queries would leave nothing to learn from.
    lacks_text = corpus.features is None and not has_text(corpus)
    ids_repeat_a_query = one_id_a_search and len(keys.categories) < 0.9 * len(queries)
    needs_order = log.single and (lacks_text or ids_repeat_a_query or len(keys.categories) == 1)
    rows, searches, method = in_order(rows, queries, reading, by_file_order=needs_order)
    if log.shows_results and log.single:  # after the split, which test clicks must not move
        rows = without_crawlers(rows, reading)
    held_out = searches["split"].eq("test").to_numpy()[rows["search"]]
    roles = assign_roles(rows[~held_out], reading, shows_results=log.shows_results)
    by_search = method != "query" or needs_order or lacks_text or bool(roles)

    rows["key"] = keys[rows["query"].to_numpy()]
    learned = searches["split"].eq("train").to_numpy()[rows["search"]] if by_search else ~held_out
    examination = examination_curve(rows, learned, reading, shows_results=log.shows_results)
    chance = examined(rows["position"], examination).astype(np.float32)
    worth = rows["clicks"] + np.float32(reading.settings.data.conversion_weight) * rows["conversions"]
    rows = rows.assign(worth=worth, exposure=chance * rows["views"])
    context = context_of_queries(queries, reading, of_log=True)
    if by_search:
        groups, pairs = _searches(rows, searches, queries, log, reading)
        pairs = pairs.rename(columns={name: f"value.{own_name(name)}" for name in roles if roles[name] == "value"})
        for name in (name for name in roles if roles[name] == "context"):
            of_search = pairs[name].groupby(pairs["query_id"].to_numpy()).first()
            groups[own_name(name)] = of_search.reindex(groups["query_id"]).array
            context = list(dict.fromkeys([*context, own_name(name)]))
    else:
        groups, pairs = _queries(rows, searches, queries, log, reading)
    if empty := [split for split in SPLITS if not groups["split"].eq(split).any()]:
        raise InputError(f"{path} has no click in the {empty[0]} split. Use a longer log.")

    reading.notes["context"] = context
    reading.notes["clicks"] |= {
        "impressions": int(rows["views"].to_numpy().sum(dtype=float)) if log.shows_results else 0,
        "clicks": int(rows["clicks"].to_numpy().sum(dtype=float)),
        "conversions": int(rows["conversions"].to_numpy().sum(dtype=float)),
        "by_time": method == "time",
        "has_query_text": bool(has_query_text),
    }
    if method == "time":
        began, is_test = searches["began"], searches["split"] == "test"
        ends = {"learned_until": began[~is_test].max(), "tested_from": began[is_test].min()}
        reading.notes["clicks"] |= {name: moment.isoformat() for name, moment in ends.items()}
    values = {name: own_name(name) for name in roles if roles[name] == "value"}
    if values:
        logged = rows.loc[~held_out, ["doc_id", "time", *values]].sort_values("time", kind="stable")
        corpus = with_values(corpus, logged.drop(columns="time").rename(columns=values), reading)
    history = _history(rows, queries, roles, context, held_out) if by_search else None
    return replace(
        with_rows(corpus, groups, pairs, reading.notes.get("flags", {}), shown=log.shows_results), clicks=history
    )


def _of_known_queries(log: Log, queries: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The rows, with `query` as a row number of `queries`."""
    reading.raise_errors()
    matched(log.names.drop_duplicates("query_id"), queries, "query_id", "Its rows are left out.", reading)
    reading.raise_errors()
    query = pd.Index(queries["query_id"]).get_indexer(log.names["query_id"]).astype(np.int32)[log.rows["asked"]]
    rows = log.rows.drop(columns="asked").assign(query=query)
    spellings = log.names["doc_id"].array[-len(rows["doc_id"].cat.categories) :]  # as matched to the documents'
    rows["doc_id"] = pd.Categorical(spellings)[rows["doc_id"].cat.codes.to_numpy()]
    return rows if query.min() >= 0 else rows[query >= 0]


def _queries(
    rows: pd.DataFrame, searches: pd.DataFrame, queries: pd.DataFrame, log: Log, reading: Reading
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = rows if log.shows_results else rows.assign(exposure=0.0)
    pairs = graded(rows, "query", reading, shrunk=True, relative=not log.shows_results)
    asked = searches.drop_duplicates("query")
    clicked = asked["query"].isin(pairs["query"]).to_numpy()
    unclicked = queries["query_id"].iloc[asked["query"][~clicked]]
    reading.warn("clicks_informative", unclicked, "a query has no click", "It is left out.")
    asked = asked[clicked].sort_values("query")
    groups = queries.iloc[asked["query"]].assign(
        split=asked["split"].astype("str").array, query_row=asked["query"].array
    )
    return groups, pairs.assign(query_id=queries["query_id"].array.take(pairs["query"].to_numpy()))


def _searches(
    rows: pd.DataFrame, searches: pd.DataFrame, queries: pd.DataFrame, log: Log, reading: Reading
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A group is named by its query's id and the search's number in time, as `sofa@1234`. A copy adds `.2`."""
    search = rows["search"].to_numpy()
    weight = np.bincount(search, rows["worth"] * rows["views"] / rows["exposure"], len(searches))
    if log.shows_results:
        weight[np.bincount(search, minlength=len(searches)) < 2] = 0  # one result has no order
    taken = draws(weight, searches["split"].to_numpy(), reading.settings.data.max_searches)
    rows = rows[taken[search] > 0]
    rows = rows if log.shows_results else rows.assign(exposure=0.0)
    pairs = graded(rows, "search", reading, shrunk=not (log.single and log.shows_results), relative=True)
    chosen = searches.loc[searches.index.repeat(taken)]
    copy = chosen.groupby(level=0).cumcount().to_numpy()
    groups = queries.iloc[chosen["query"]]
    ids = [
        f"{name}@{number}" + (f".{nth + 1}" if nth else "")
        for name, number, nth in zip(groups["query_id"], chosen.index, copy, strict=True)
    ]
    groups = groups.assign(
        query_id=pd.array(ids, "str"),
        split=chosen["split"].astype("str").array,
        query_row=chosen["query"].array,
        **({"date": chosen["date"].array} if "date" in chosen else {}),
        **{HISTORY_UNTIL: history_times(searches, chosen.index.to_numpy(), copy)},
    )
    names = pd.DataFrame({"search": chosen.index, "query_id": groups["query_id"].array})
    pairs = names.merge(pairs.assign(line=pairs.index), on="search").set_index("line").rename_axis(None)
    return groups, pairs.assign(query=searches["query"].to_numpy()[pairs["search"]])


def _history(
    rows: pd.DataFrame, queries: pd.DataFrame, roles: dict[str, str], context: list[str], held_out: np.ndarray
) -> pd.DataFrame:
    """Every row of the log, as `Corpus.clicks` describes it."""
    names = {"key": "query", "exposure": "examinations"}
    history = rows[["key", "doc_id", "time", "clicks", "conversions", "exposure"]].rename(columns=names)
    logged = {own_name(name): name for name in roles}
    counted: dict[str, object] = {}
    for name in context:
        column = rows[logged[name]] if name in logged else pd.Series(queries[name].array.take(rows["query"].to_numpy()))
        has_levels = column_kind(column) == "category" or column[~held_out].nunique() <= _FEW_VALUES
        if has_levels and len(counted) < _MOST_COUNTED_CONTEXTS:
            counted[f"context.{name}"] = column.astype("category").array
    return history.assign(**counted).reset_index(drop=True)
