"""Leaving out the user's columns that seem to give the label away. The model and every baseline go without them."""

import re
from collections.abc import Sequence

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.features.leaks import suspicious_columns
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.stage import Build
from ltr_assets.retrieval.hybrid import columns_like
from ltr_assets.sources.aliases import plain

LEAK_SETTINGS = ("features.trusted", "baseline.columns")
_FROM_DATE = ("recency", "days_behind_newest", "age", "feedback_date", "feedback_recency")
_FROM_COLUMN = re.compile(r"(?:z_)?(?:column|category\d+|feedback_category|bm25|tfidf|coverage|length|custom)_(.+)")
# Text similarity and the history are meant to predict the label; a leak comes in through the user's own values.
_WATCHED = re.compile(r"recency|authority|(column|category\d+|custom)_.+")


def leaks_in(build: Build, train: pd.DataFrame, families: dict[str, str]) -> tuple[list[str], list[str]]:
    """The features to leave out, and a warning for each column that they come from. `train` has `relevance`."""
    sources = corpus_of(build).notes.get("feature_columns", {})
    column_of = {
        name: sources.get(name, name) if family == "table" else _column(name) for name, family in families.items()
    }
    in_table = [name for name, family in families.items() if family == "table"]
    watched = [name for name in families if name in in_table or _WATCHED.fullmatch(name)]
    reasons = suspicious_columns(train, _unvouched(build, watched, column_of, in_table))
    warnings = {
        column_of[name]: f"{column_of[name]!r} {reason}. It is left out, since it probably leaks the label. "
        "If it is known before a query is asked, name it in features.trusted."
        for name, reason in reasons.items()
    }
    left_out = [name for name in families if column_of[name] in warnings]
    if left_out and len(left_out) == len(families):
        raise InputError(" ".join([*warnings.values(), "No column is left to rank by."]))
    return left_out, list(warnings.values())


def _unvouched(build: Build, names: Sequence[str], column_of: dict[str, str], in_table: Sequence[str]) -> list[str]:
    """A baseline's columns are vouched for, since leaving one out would weaken it."""
    vouched = {*build.settings.features.trusted, *build.settings.baseline.columns}
    vouched |= {*columns_like("bm25", in_table), *columns_like("cosine", in_table)}
    spelled = set(map(plain, vouched))
    return [name for name in names if not {plain(name), plain(column_of[name])} & spelled]


def _column(feature: str) -> str:
    """The column or function that a feature of a text data set is built from."""
    if found := _FROM_COLUMN.fullmatch(feature):
        return found[1]
    return "date" if feature in _FROM_DATE else feature
