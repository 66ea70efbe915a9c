"""Impressions to judgments. Clicks of the test split reach its own labels and nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, PAIR, SPLITS, Corpus, among
from ltr_assets.sources.clicks.bias import estimate_bias, examined
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.references import matched
from ltr_assets.sources.splits import assign_splits, cut_in_order
from ltr_assets.sources.tables import pair_codes

_TOP_GRADE = 3


def with_click_labels(corpus: Corpus, log: pd.DataFrame, reading: Reading) -> Corpus:
    """The corpus with the log's judgments, and what the log showed as its candidates.

    Split by time, a query is judged once in each period that it has clicks in, as `id`, `id@validation` and `id@test`.
    """
    reading.raise_errors()
    path, queries = reading.file(log.index[0]), corpus.queries
    log = log[matched(log, queries, "query_id", "The impression is left out.", reading)]
    reading.raise_errors()
    if not log["clicked"].any():
        raise InputError(f"{path} has no click. Write 1 under `clicked` for each result that was clicked.")
    log, by_time = _with_splits(log, queries[among(queries["query_id"], log["query_id"])], reading)
    examination = _examination(log[log["split"] != "test"], reading)
    log = log.assign(
        line=log.index,
        exposure=examined(log["position"], examination),
        worth=log["clicked"] + reading.settings.data.conversion_weight * log["converted"],
    )
    pairs = log.groupby(["split", *PAIR], sort=False, as_index=False).agg(
        line=("line", "first"),
        worth=("worth", "sum"),
        exposure=("exposure", "sum"),
        usual=("position", "median"),
        mean=("position", "mean"),
    )
    later = (pairs["split"] != "train") & by_time
    pairs = pairs.assign(
        _asked=pairs["query_id"],
        query_id=pairs["query_id"].mask(later, pairs["query_id"] + "@" + pairs["split"]),
        relevance=_grades(pairs["worth"] / pairs["exposure"], reading),
        **{ENGINE_SCORE: -pairs["usual"] - pairs["mean"] / 1000},
    ).set_axis(pd.Index(pairs["line"].to_numpy()))
    clicked = among(pairs["query_id"], pairs["query_id"][pairs["worth"] > 0])
    unclicked = pairs["query_id"][~clicked].drop_duplicates()
    reading.warn("clicks_informative", unclicked, "a query has no click", "It is left out.")
    pairs = pairs[clicked]
    if empty := [split for split in SPLITS if not pairs["split"].eq(split).any()]:
        raise InputError(f"{path} has no click in the {empty[0]} split. Use a longer log.")
    reading.notes["clicks"] |= {"impressions": len(log), "clicks": int(log["clicked"].sum()), "by_time": by_time}
    if by_time:
        dates, is_test = log["date"], log["split"] == "test"
        ends = {"learned_until": dates[~is_test].max(), "tested_from": dates[is_test].min()}
        reading.notes["clicks"] |= {name: moment.isoformat() for name, moment in ends.items()}
    return _replaced(corpus, pairs)


def _with_splits(log: pd.DataFrame, queries: pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, bool]:
    shares = reading.settings.split
    given = "split" in queries and queries["split"].nunique(dropna=False) > 1
    if not given and "date" in log and log["date"].nunique() >= len(SPLITS):
        bounds = np.array([1 - shares.test - shares.validation, 1 - shares.test])
        return log.assign(split=pd.array(SPLITS, dtype="str")[cut_in_order(log["date"].to_numpy(), bounds)]), True
    splits = assign_splits(queries, shares)[0].set_axis(queries["query_id"])
    return log.assign(split=log["query_id"].map(splits).fillna("train")), False


def _examination(log: pd.DataFrame, reading: Reading) -> np.ndarray:
    if given := reading.settings.data.examination:
        examination, source = np.array(given) / given[0], "given"
    else:
        pair = pd.factorize(pair_codes(log))[0]
        bias = estimate_bias(pair, log["position"].to_numpy(), log["clicked"].to_numpy())
        examination, source = (bias.examination, "estimated") if bias.identified else (np.ones(1), "unknown")
    if source == "unknown":
        # A guessed correction could flatter any model that departs from the logged order, so none is made.
        reading.note(
            "clicks_informative",
            f"{reading.file(log.index[0])} cannot tell position bias from relevance: only "
            f"{bias.informative_clicks:,} clicks fell on results that were shown at more than one position. "
            "Clicks are used uncorrected, which favours the logged order. "
            "Shuffle the top results in a small share of searches, or set data.examination.",
        )
    reading.notes["clicks"] = {"bias": source, "examination": examination.round(4).tolist()}
    return examination


def _grades(attractiveness: pd.Series, reading: Reading) -> pd.Series:
    """Grades whose gain is proportional to clicks per examination; a result clicked whenever it is seen gets 3."""
    if reading.settings.labels.gain == "linear":
        grades = _TOP_GRADE * attractiveness
    else:
        grades = np.log2(1 + (2**_TOP_GRADE - 1) * attractiveness)
    return np.ceil((grades * 100).round(6)) / 100


def _replaced(corpus: Corpus, pairs: pd.DataFrame) -> Corpus:
    periods = pairs[["_asked", "query_id", "split"]].drop_duplicates()
    row = pd.Index(corpus.queries["query_id"]).get_indexer(periods["_asked"])
    queries = corpus.queries.iloc[row].assign(query_id=periods["query_id"].array, split=periods["split"].array)
    shown = pairs[[*PAIR, ENGINE_SCORE]]
    if (features := corpus.features) is not None:
        # A row that was never shown has no label, which is not the same as a grade of 0.
        known = features.drop(columns=ENGINE_SCORE, errors="ignore").rename(columns={"query_id": "_asked"})
        features = shown.assign(_asked=pairs["_asked"], _line=pairs.index).merge(known, on=["_asked", "doc_id"])
        features = features.set_axis(pd.Index(features["_line"].to_numpy())).drop(columns=["_asked", "_line"])
    return replace(
        corpus,
        queries=queries,
        judgments=pairs[[*PAIR, "relevance"]],
        candidates=shown if features is None else None,
        features=features,
        query_vectors=None if corpus.query_vectors is None else corpus.query_vectors[row],
    )
