"""A column of grades: words become numbers, and a scale that looks wrong is pointed out."""

import numpy as np
import pandas as pd

from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_numbers, as_text

MAX_EXPONENTIAL_GRADE = 30
_RARE_SHARE = 0.02
_LEAST_RANKS = 5


def grade_numbers(column: pd.Series, reading: Reading) -> pd.Series:
    """The cells as numbers, with the values of `[data.grades]` in place of the words or numbers that it lists."""
    if worth := {word.lower(): str(grade) for word, grade in reading.settings.data.grades.items()}:
        written = as_text(column)
        words = written.str.lower()
        column = words.map(worth).fillna(words.str.removesuffix(".0").map(worth)).fillna(written).astype("str")
    return as_numbers(column, reading, "Write a number such as 0 to 3, or give each word's under [data.grades].")


def clean_grades(column: pd.Series, reading: Reading) -> pd.Series:
    is_ready = len(column) and reading.file(column.index[0]) in reading.averaged
    grades = column.astype(float) if is_ready else grade_numbers(column, reading)
    remedy = "Fill it in, or set data.skip_ungraded = true if such rows are not judged yet."
    reading.error("values_valid", column[grades.isna()], "the grade is empty", remedy)
    reading.warn("values_valid", grades[grades < 0], "a grade is negative", "It counts as 0.")
    if reading.settings.labels.gain == "exponential":
        reading.error(
            "values_valid",
            grades[grades > MAX_EXPONENTIAL_GRADE],
            f"a grade above {MAX_EXPONENTIAL_GRADE} is too large for the gain 2^grade - 1",
            'For a scale such as 0 to 100, set labels.gain = "linear" in ltr.toml.',
        )
    return grades.clip(lower=0)


def warn_of_scale(judgments: pd.DataFrame, reading: Reading) -> None:
    """Point out a scale that starts at 1, and a few grades far above all the others."""
    grades = judgments["relevance"]
    counts = grades.value_counts().sort_index()
    if reading.failed or len(counts) < 2:
        return
    levels = counts.index.to_numpy()
    # Two levels from 1 are usual in a list of relevant documents alone.
    if levels[0] >= 1 and len(levels) > 2 and not reading.settings.data.grades:
        lowered = ", ".join(f"{grade} = {grade - 1}" for grade in range(1, min(int(np.ceil(levels[-1])), 10) + 1))
        reading.note(
            "values_valid",
            f"{reading.file(grades.index[0])}: the grades run from {levels[0]:g} to {levels[-1]:g}, so every judged "
            "document counts as relevant. If the lowest grade means irrelevant, make it 0: under [data] in ltr.toml, "
            f"write grades = {{ {lowered} }}.",
        )
    above = counts.sum() - counts.cumsum().to_numpy()[:-1]
    is_gap = (levels[1:] > np.maximum(2 * levels[:-1], levels[:-1] + 3)) & (levels[:-1] > 0)
    if len(tops := levels[:-1][is_gap & (above <= max(1, _RARE_SHARE * len(grades)))]):
        problem = f"a grade is far above the others, which end at {tops[0]:g}"
        outcome = "It outweighs all other grades of its query. Correct it if it is a typing error."
        reading.warn("values_valid", grades[grades > tops[0]], problem, outcome)
    if count_rows(judgments):
        remedy = "A higher grade must mean a better document. If these are ranks, give the file as data.candidates."
        reading.warn("values_valid", grades.head(1), "the grades count 1, 2, 3 in every query, as ranks do", remedy)


def count_rows(judgments: pd.DataFrame) -> bool:
    """Whether each query's grades are the numbers of its rows, as when a run is given in place of judgments."""
    grades = judgments["relevance"]
    if grades.min() != 1 or grades.max() < _LEAST_RANKS:
        return False
    return bool((grades == judgments.groupby("query_id", sort=False).cumcount() + 1).all())
