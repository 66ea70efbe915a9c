"""The two rankers compared within groups of queries, such as by length or by a column of the queries table."""

from typing import Any

import pandas as pd

from ltr_assets.report.ranking_pair import RankingPair, shortened
from ltr_assets.schema import HISTORY_UNTIL, column_kind

MOST_COLUMNS = 20
_MOST_VALUES = 8
_BANDS = 4


def slices(rankings: RankingPair) -> dict[str, Any]:
    """`unsliced` names the columns whose values never repeat or never differ, and those past MOST_COLUMNS."""
    queries = rankings.queries
    further = [name for name in queries if name not in ("query", HISTORY_UNTIL, "split")]
    columns = [(name, queries[name]) for name in further[:MOST_COLUMNS]]
    if (queries["query"] != queries.index).any():
        columns.insert(0, ("Words in the query", queries["query"].str.split().str.len()))
    tables = []
    for name, column in columns:
        if len(groups := _groups(column)) > 1:
            rows = [{"label": label, **rankings.compared(ids)} for label, ids in groups]
            tables.append({"name": name, "rows": rows})
    return {"tables": tables, "unsliced": [name for name in further if name not in [t["name"] for t in tables]]}


def _groups(column: pd.Series) -> list[tuple[str, pd.Index]]:
    present = column.dropna()
    groups = _bands(present) if column_kind(column) in ("number", "date") else _common_values(present.astype("str"))
    return [(label, ids) for label, ids in [*groups, ("(missing)", column.index[column.isna()])] if len(ids)]


def _bands(values: pd.Series) -> list[tuple[str, pd.Index]]:
    """One group a value if there are few values; otherwise quartiles, with equal values in the same one."""
    band = values if values.nunique() <= _BANDS + 1 else (values.rank() - 1) * _BANDS // len(values)
    form = "{:%Y-%m-%d}" if column_kind(values) == "date" else "{:.6g}"
    return [
        (" to ".join(dict.fromkeys(form.format(end) for end in (part.min(), part.max()))), part.index)
        for _, part in values.groupby(band)
    ]


def _common_values(values: pd.Series) -> list[tuple[str, pd.Index]]:
    counts = values.value_counts()
    common = counts.index[counts > 1][:_MOST_VALUES]
    groups = [(shortened(value, 60), values.index[values == value]) for value in common]
    return [*groups, ("(other)", values.index[~values.isin(common)])]
