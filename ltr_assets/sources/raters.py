"""Judgments with one column of grades for each rater, and no column that is named as the grade."""

import re

import numpy as np
import pandas as pd

from ltr_assets.sources.flat import further_columns, same_within
from ltr_assets.sources.grade_column import looks_like_grades
from ltr_assets.sources.grades import grade_numbers
from ltr_assets.sources.kinds import infer_kind
from ltr_assets.sources.reading import Reading

RATER_NAME = re.compile(r"rater|judge(?!m)|annotator|assessor|reviewer|grader|label+er|worker|agent", re.IGNORECASE)
_GRADE_NAME = re.compile(r"rating|grade|label|relevance|judge?ment", re.IGNORECASE)
_FINAL_NAME = re.compile(r"final|consensus|gold|majority|adjudicated|agreed", re.IGNORECASE)
_LEAST_CORRELATION = 0.3


def with_raters_grade(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The rows with a `relevance` in place of the raters' columns: their final grade if any, or else their mean."""
    if not (raters := _raters(rows, reading)):
        return rows
    path = reading.file(rows.index[0])
    final = [name for name in raters if _FINAL_NAME.search(name)][:1]
    used = final or raters
    grade = pd.concat([grade_numbers(rows[name], reading) for name in used], axis=1).mean(axis=1)
    reading.leave_out(rows, raters, "one rater's grade")
    for name in used:
        reading.read_as(rows, name, "relevance" if final else "relevance, averaged")
    reading.note(
        "values_valid",
        f"{path}: no column is named as the grade, so it is {'' if final else 'the mean of '}{', '.join(used):.300}. "
        'To use another, write relevance = "your column" under [data.columns].',
    )
    reading.partly_graded.add(path)
    reading.averaged.add(path)
    return rows.drop(columns=raters).assign(relevance=grade)


def _raters(rows: pd.DataFrame, reading: Reading) -> list[str]:
    filled = [name for name in further_columns(rows) if infer_kind(rows[name])]
    scales = [name for name in filled if looks_like_grades(rows[name], may_be_few=True)]
    named = [name for name in scales if RATER_NAME.search(name) or _GRADE_NAME.search(name)]
    if sum(bool(RATER_NAME.search(name)) for name in named) > 1:
        return named
    # Quepid heads each column with its judge's name. Unlike two features, two judges tend to agree.
    guessed = named if len(named) > 1 else scales if scales == filled else []
    query = "query_id" if "query_id" in rows else "query"
    if len(guessed) < 2 or query not in rows or any(same_within(rows, query, name) for name in guessed):
        return []
    grades = pd.concat([grade_numbers(rows[name], reading.trial()) for name in guessed], axis=1)
    between = grades.corr().to_numpy()[np.triu_indices(len(guessed), 1)]
    between = between[~np.isnan(between)]  # two judges may share no pair
    return guessed if not len(between) or between.mean() >= _LEAST_CORRELATION else []
