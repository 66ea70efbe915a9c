"""A ready feature table: numbers for each pair, in place of text."""

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import PAIR, column_kind
from ltr_assets.sources.flat import about_judging, further_columns, ids_from_content, same_within, text_columns
from ltr_assets.sources.kinds import infer_kind, is_id, typed
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import engine_order, pair_codes, refuse_repeated_pairs, with_ids

_QUERY_DATES = ("date", "time", "timestamp")
_ROW_NUMBERS = ("index", "row", "iteration")
_TELLING_ROWS = 50


def query_columns(rows: pd.DataFrame) -> list[str]:
    """The date column that is constant within each query, if any. It is used to split by time, not as a feature."""
    dated = [name for name in rows if name.lower() in _QUERY_DATES]
    dated = [name for name in dated if name.lower() != "time" or infer_kind(rows[name]) == "date"]
    return [name for name in dated if same_within(rows, "query_id", name)][:1]


def has_features(rows: pd.DataFrame) -> bool:
    return any(infer_kind(rows[name]) == "number" for name in further_columns(rows))


def feature_columns(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Every further column of numbers as float32; a date counts in days since 1970."""
    of_query = query_columns(rows)
    names = [name for name in further_columns(rows, as_features=True) if name not in of_query]
    # In a file that is sorted by grade, the row's number would give the grade away.
    numbering = [name for name in names if name.lower() in _ROW_NUMBERS and _counts_rows(rows[name])]
    names = [name for name in names if name not in numbering] + ["score"] * ("score" in rows)
    told, kinds = reading.settings.data.kinds, rows.dtypes
    # Columns that the file has typed already are taken together: there may be hundreds.
    ready = dict.fromkeys(name for name in names if kinds[name].kind == "f" and not told and not is_id(name))
    columns, words = {}, []
    for name in names:
        if name in ready or (column := typed(rows[name], reading)) is None:
            continue
        if column_kind(column) in ("text", "category"):
            words.append(name)
        else:
            dated = column_kind(column) == "date"
            columns[name] = (column - pd.Timestamp(0)) / pd.Timedelta(days=1) if dated else column
    with np.errstate(over="ignore"):
        features = pd.concat([rows[list(ready)], pd.DataFrame(columns, rows.index)], axis=1).astype(np.float32)
    features = features[[name for name in names if name in features]]
    reading.leave_out(rows, numbering, "the row's number")
    reading.leave_out(rows, about_judging(rows, as_features=True), "about the judging")
    reading.leave_out(rows, [*words, *text_columns(rows)], "text or ids")
    for name in features:
        reading.read_as(rows, name, "feature")
    if features.shape[1] and words:
        reading.note(
            "documents_usable",
            f"{reading.file(rows.index[0])}: columns hold text or ids, and are not used: {', '.join(words)}. "
            'Code them as numbers, or set them to "ignore" under [data.kinds].',
        )
    for name in features.columns[np.isinf(features.to_numpy()).any(axis=0)]:
        if name in ready or not np.isinf(columns[name]).any():
            remedy = "Write a smaller number, or leave it empty."
            reading.error("values_valid", rows[name][np.isinf(features[name])], f"{name} is too large", remedy)
    return features.rename(columns=lambda name: reading.renamed.get(f"judgments.{name}", name))


def _counts_rows(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column, errors="coerce")
    return len(numbers) >= _TELLING_ROWS and bool((numbers.diff().iloc[1:] == 1).all())


def with_doc_ids(rows: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """Rows without an id get one from their features."""
    if "doc_id" in rows:
        return rows
    keys = rows[["query_id"]].assign(doc_id=ids_from_content(features))
    if len(twins := keys[pair_codes(keys).duplicated(keep=False)]):
        # Rows with equal features tie, and a tie ranks the greater id first. Giving that id to the worst grade
        # keeps the order of the file from raising any ranker's score.
        if "relevance" in rows:
            grades = pd.to_numeric(rows["relevance"][twins.index].astype("str").str.replace(",", "."), errors="coerce")
            twins = twins.loc[grades.sort_values(ascending=False).index]
        suffix = twins.groupby(PAIR, dropna=False).cumcount().astype("str").str.zfill(5)
        keys.loc[twins.index, "doc_id"] = twins["doc_id"] + "-" + suffix
    return pd.concat([rows, keys["doc_id"]], axis=1)


def clean_features(rows: pd.DataFrame, features: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if not features.shape[1]:
        raise InputError(f"{reading.file(rows.index[0])} has no column of numbers to rank by. Add the features.")
    order = engine_order(rows.drop(columns="score", errors="ignore"), reading)
    keys = with_ids(rows[PAIR].assign(**order), PAIR, reading)
    table = pd.concat([keys, features.reindex(keys.index)], axis=1)
    if len(twice := table[pair_codes(table).duplicated(keep=False)]):
        # A pair that is judged twice has its features twice.
        table = table.drop(twice.index[twice.duplicated()])
        refuse_repeated_pairs(table, reading)
    return table
