"""What each row of a log says was done with a result: how often it was shown, clicked and bought."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ltr_assets.sources.aliases import plain
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_numbers, as_text

_ACTIONS = {
    **dict.fromkeys(("impression", "shown"), "impression"),
    **dict.fromkeys(("click", "clicked", "item_click", "result_click", "click_through"), "click"),
    **dict.fromkeys(("add_to_cart", "purchase", "conversion"), "conversion"),
}
# As PostgreSQL, Oracle, forms, a MySQL BIT column and spreadsheets in other languages write them.
_TRUE = "t y on x ✓ \x01 b'1' b'\\x01' wahr vrai verdadero verdadeiro vero waar sant tosi prawda истина ja oui"
_FALSE = "f n off b'0' b'\\x00' falsch faux falso onwaar falskt epätosi fałsz ложь nein non"
_TRUTH = dict.fromkeys(_TRUE.split(" "), "1") | dict.fromkeys(_FALSE.split(" "), "0")


def by_distinct(column: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`convert(column)`, called on each distinct cell once. A log repeats a few cells millions of times."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return pd.Series(convert(column.iloc[first_rows(codes)]).array.take(codes), column.index, name=column.name)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """For each code from 0 up, the first row that has it."""
    first = np.zeros(codes.max(initial=-1) + 1, np.intp)
    rows = np.flatnonzero(codes >= 0)[::-1]
    first[codes[rows]] = rows
    return first


def as_written(rows: pd.DataFrame, name: str, reading: Reading) -> pd.Series:
    """A column under the log's own name for it, which is the one that an error should show."""
    return rows[name].rename(reading.renamed.get(f"clicks.{name}", name))


def outcomes(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """`views`, `clicks` and `conversions`. A row whose action is unknown has no view."""
    clicks, conversions = (_counts(rows, name, reading) for name in ("clicked", "converted"))
    views = _counts(rows, "impressions", reading).fillna(1)
    if "action" in rows:
        action = actions(as_text(rows["action"]).where(clicks.isna()), reading)
        views = views.mask(action.eq("ignore"), 0)
        clicks, conversions = clicks.mask(action.eq("click"), 1), conversions.mask(action.eq("conversion"), 1)
    elif "clicked" not in rows and "impressions" not in rows:
        clicks = clicks.fillna(1)
    clicks, conversions = np.fmax(clicks, conversions).fillna(0), conversions.fillna(0)
    if clicks.gt(0).all():
        views = np.maximum(views, clicks)
    # A second click on a result that was shown once says nothing new.
    counts = {"views": views, "clicks": np.minimum(clicks, views), "conversions": np.minimum(conversions, views)}
    return pd.DataFrame(counts).astype(np.float32)


def actions(names: pd.Series, reading: Reading) -> pd.Series:
    """Each event as `impression`, `click`, `conversion` or `ignore`. Unknown names are counted in a warning."""
    known = {plain(name): kind for name, kind in (_ACTIONS | reading.settings.data.actions).items()}
    kinds = names.map({name: known.get(plain(name)) for name in names.dropna().unique()})
    if len(unknown := names[names.notna() & kinds.isna()]):
        counts = unknown.value_counts()
        example = next((name for name in counts.index if re.search("(?i)click", name)), counts.index[0])
        reading.note(
            "clicks_informative",
            f"{reading.file(unknown.index[0])}: events with an unknown action are left out: "
            f"{', '.join(f'{count:,} {name!r:.80}' for name, count in counts.head(10).items())}. "
            f'Under [data.actions], write "{example:.80}" = "click", or "impression", "conversion" or "ignore".',
        )
    return kinds.mask(names.notna() & kinds.isna(), "ignore")


def _counts(rows: pd.DataFrame, name: str, reading: Reading) -> pd.Series:
    if name not in rows:
        return pd.Series(np.nan, rows.index, np.float32)

    def convert(cells: pd.Series) -> pd.Series:
        text = as_text(cells)
        values = as_numbers(text.str.lower().map(_TRUTH).fillna(text).astype("str"), reading, "Write 1 or 0.")
        if set(values.dropna()) == {-1, 0}:  # Access and Visual Basic write true as -1
            return -values
        reading.error("values_valid", values[values < 0], f"{values.name} is negative", "Write 1 or 0.")
        return values

    return by_distinct(as_written(rows, name, reading), convert).astype(np.float32)
