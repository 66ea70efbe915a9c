"""Each table on its own: required columns, types, limits and repeated rows."""

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, MAX_CANDIDATES, MAX_FIELD_CHARS, MAX_QUERY_CHARS, PAIR
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.inputs import SPLIT_NAMES
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_dates, as_numbers, as_text, is_filled, typed

MAX_EXPONENTIAL_GRADE = 30


def clean_documents(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    documents = _typed_columns(frame, ("doc_id", "title", "text"), reading)
    documents = _one_row_an_id(with_ids(documents, ["doc_id"], reading), "doc_id", reading)
    if texts := [name for name in ("title", "text") if name in documents]:
        empty = documents["doc_id"][documents[texts].isna().all(axis=1)]
        reading.warn("documents_usable", empty, "a document has no text", "It is ranked by its other columns.")
    return documents


def clean_queries(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    queries = with_ids(_typed_columns(frame, ("query_id", "query", "split"), reading), ["query_id"], reading)
    blank = queries["query_id"][queries["query"].isna()]
    reading.error("queries_usable", blank, "a query has no text", "Fill it in, or remove the row.")
    long = queries["query"][queries["query"].str.len() > MAX_QUERY_CHARS]
    reading.error("files_readable", long, f"a query is longer than {MAX_QUERY_CHARS:,} characters", "Shorten it.")
    if "split" in queries:
        queries["split"] = clean_split(queries["split"], reading)
    return _one_row_an_id(queries, "query_id", reading)


def clean_split(column: pd.Series, reading: Reading) -> pd.Series:
    written = as_text(column)
    split = written.str.lower().map(SPLIT_NAMES).astype("str")
    unknown = written[split.isna() & written.notna()]
    reading.error("values_valid", unknown, "unknown split", "Write train, validation or test, or leave it empty.")
    return split


def clean_grades(column: pd.Series, reading: Reading) -> pd.Series:
    if worth := {word.lower(): str(grade) for word, grade in reading.settings.data.grades.items()}:
        column = as_text(column).str.lower().map(worth).fillna(as_text(column)).astype("str")
    grades = as_numbers(column, reading, "Write a number such as 0 to 3, or give each word's under [data.grades].")
    remedy = "Fill it in, or set data.skip_ungraded = true if such rows are not judged yet."
    reading.error("values_valid", column[grades.isna()], "the grade is empty", remedy)
    reading.warn("values_valid", grades[grades < 0], "a grade is negative", "It counts as 0.")
    if reading.settings.labels.gain == "exponential":
        reading.error(
            "values_valid",
            grades[(grades > MAX_EXPONENTIAL_GRADE) & np.isfinite(grades)],
            f"a grade above {MAX_EXPONENTIAL_GRADE} is too large for the gain 2^grade - 1",
            'For a scale such as 0 to 100, set labels.gain = "linear" in ltr.toml.',
        )
    return grades.clip(lower=0)


def clean_judgments(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if reading.settings.data.skip_ungraded:
        blank = ~is_filled(frame["relevance"])
        reading.warn("values_valid", frame["relevance"][blank], "the grade is empty", "The pair counts as not judged.")
        frame = frame[~blank]
    return with_ids(frame[PAIR].assign(relevance=clean_grades(frame["relevance"], reading)), PAIR, reading)


def one_grade_a_pair(judgments: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    pair = pair_codes(judgments)
    again = pair.duplicated()
    if not again.any():
        return judgments
    grades = judgments["relevance"].groupby(pair)
    differs = grades.transform("min") < grades.transform("max")
    same, disputed = judgments["doc_id"][again & ~differs], judgments["doc_id"][differs & (grades.cumcount() == 1)]
    reading.warn("rows_unique", same, "a pair is judged again with the same grade", "It counts once.")
    reading.warn("rows_unique", disputed, "a pair is judged again with another grade", "Its grades are averaged.")
    return judgments.assign(relevance=grades.transform("mean"))[~again]


def clean_candidates(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    candidates = with_ids(frame[PAIR].assign(**engine_order(frame, reading)), PAIR, reading)
    refuse_repeated_pairs(candidates, reading)
    return candidates


def engine_order(frame: pd.DataFrame, reading: Reading) -> dict[str, pd.Series]:
    """The `engine_score` column, if the table has a rank or a score."""
    for name, sign in (("rank", -1), ("score", 1), (ENGINE_SCORE, 1)):
        if name in frame and (values := as_numbers(frame[name], reading)).notna().any():
            return {ENGINE_SCORE: sign * values}
    return {}


def refuse_repeated_pairs(frame: pd.DataFrame, reading: Reading) -> None:
    pair = pair_codes(frame)
    if len(again := frame[pair.duplicated()]):
        first = pair.index[pair == pair[again.index[0]]][0]
        problem = f"query {again['query_id'].iloc[0]!r} lists a document again, after {_place(first, again, reading)}"
        reading.error("rows_unique", again["doc_id"], problem, "Keep one row for each query and document.")


def refuse_long_lists(frame: pd.DataFrame, reading: Reading) -> None:
    over = frame["query_id"][frame.groupby("query_id", sort=False).cumcount() == MAX_CANDIDATES]
    problem = f"a query has more than {MAX_CANDIDATES:,} candidates"
    reading.error("files_readable", over, problem, "Keep its best ones: the top 100 are usually enough.")


def require_doc_ids(rows: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if "doc_id" not in rows:
        raise InputError(missing_column([("doc_id",)], list(rows.columns), reading.file(rows.index[0])))
    return rows


def with_ids(frame: pd.DataFrame, names: list[str], reading: Reading) -> pd.DataFrame:
    """The rows that have all of these ids, as text. Any other is an error."""
    frame = frame.assign(**{name: as_text(frame[name]) for name in names})
    for name in names:
        reading.error("values_valid", frame[name][frame[name].isna()], f"{name} is empty", "Fill it in.")
    return frame.dropna(subset=names) if frame[names].isna().any(axis=None) else frame


def pair_codes(frame: pd.DataFrame) -> pd.Series:
    """One integer for each pair of query and document."""
    documents, known = pd.factorize(frame["doc_id"])
    return pd.Series(pd.factorize(frame["query_id"])[0] * len(known) + documents, frame.index)


def _typed_columns(frame: pd.DataFrame, texts: tuple[str, ...], reading: Reading) -> pd.DataFrame:
    columns = {}
    for name, column in frame.items():
        if name in texts:
            columns[name] = as_text(column)
        elif name in ("date", "authority"):
            if (values := (as_dates if name == "date" else as_numbers)(column, reading)).notna().any():
                columns[name] = values
        elif name != "vector" and (further := typed(column, reading)) is not None:
            columns[name] = further
        if name in columns and columns[name].dtype == "str":
            long = columns[name][columns[name].str.len() > MAX_FIELD_CHARS]
            problem = f"{name} is longer than {MAX_FIELD_CHARS:,} characters"
            reading.error("files_readable", long, problem, "Shorten it, or split the document.")
    return pd.DataFrame(columns)


def _one_row_an_id(frame: pd.DataFrame, key: str, reading: Reading) -> pd.DataFrame:
    if frame[key].is_unique:
        return frame
    copies = frame.duplicated()
    reading.warn("rows_unique", frame[key][copies], "a row is repeated", "It counts once.")
    frame = frame[~copies]
    if len(again := frame[frame[key].duplicated()]):
        first = frame.index[frame[key] == again[key].iloc[0]][0]
        problem = f"{key} is used again for another row, after {_place(first, again, reading)}"
        reading.error("rows_unique", again[key], problem, "Give each row its own id.")
    return frame.drop(again.index)


def _place(row: int, later: pd.DataFrame, reading: Reading) -> str:
    return reading.line(row) if reading.file(row) == reading.file(later.index[0]) else reading.where(row)
