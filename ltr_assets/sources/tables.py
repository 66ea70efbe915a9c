"""Checks within one table: required columns, types, limits and repeated rows."""

from collections.abc import Callable

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, MAX_CANDIDATES, MAX_FIELD_CHARS, MAX_QUERY_CHARS, PAIR, column_kind
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.grades import clean_grades
from ltr_assets.sources.inputs import SPLIT_NAMES
from ltr_assets.sources.kinds import typed
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.values import as_dates, as_numbers, as_text, filled

MAX_TEXT_COLUMNS = 250
_FIXED_KINDS: dict[str, Callable[..., pd.Series]] = {"date": as_dates, "authority": as_numbers}


def clean_documents(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    documents = _typed_columns(frame, ("doc_id", "title", "text"), "documents", reading)
    documents = _one_row_an_id(with_ids(documents, ["doc_id"], reading), "doc_id", reading)
    if texts := [name for name in ("title", "text") if name in documents]:
        empty = documents["doc_id"][documents[texts].isna().all(axis=1)]
        reading.warn("documents_usable", empty, "a document has no text", "It is ranked by its other columns.")
    return documents


def clean_queries(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    queries = _typed_columns(frame, ("query_id", "query", "split"), "queries", reading)
    queries = with_ids(queries, ["query_id"], reading)
    blank = queries["query_id"][queries["query"].isna()]
    reading.error("queries_usable", blank, "a query has no text", "Fill it in, or remove the row.")
    long = queries["query"][queries["query"].str.len() > MAX_QUERY_CHARS]
    reading.error("files_readable", long, f"a query is longer than {MAX_QUERY_CHARS:,} characters", "Shorten it.")
    if "split" in queries:
        queries["split"] = clean_split(queries["split"], reading)
    return _one_row_an_id(queries, "query_id", reading)


def clean_split(column: pd.Series, reading: Reading) -> pd.Series:
    reading.read_as(column, "split", "split")
    written = as_text(column)
    split = written.str.lower().map(SPLIT_NAMES).astype("str")
    unknown = written[split.isna() & written.notna()]
    reading.error("values_valid", unknown, "unknown split", "Write train, validation or test, or leave it empty.")
    return split


def clean_judgments(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if reading.settings.data.skip_ungraded or (len(frame) and reading.file(frame.index[0]) in reading.partly_graded):
        blank = filled(frame["relevance"]).isna()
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
            reading.read_as(frame, name, "your engine's order")
            return {ENGINE_SCORE: sign * values}
    return {}


def refuse_repeated_pairs(frame: pd.DataFrame, reading: Reading) -> None:
    pair = pair_codes(frame)
    if len(again := frame[pair.duplicated()]):
        first = pair.index[pair == pair[again.index[0]]][0]
        place = reading.where(first, beside=again.index[0])
        problem = f"query {again['query_id'].iloc[0]!r} lists a document again, after {place}"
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
    """The rows with their id columns `names` as text. A row with an empty id is dropped, and recorded as an error."""
    frame = frame.assign(**{name: as_text(frame[name]) for name in names})
    for name in names:
        reading.error("values_valid", frame[name][frame[name].isna()], f"{name} is empty", "Fill it in.")
    return frame.dropna(subset=names) if frame[names].isna().any(axis=None) else frame


def pair_codes(frame: pd.DataFrame) -> pd.Series:
    """One integer for each pair of query and document."""
    documents, known = pd.factorize(frame["doc_id"])
    return pd.Series(pd.factorize(frame["query_id"])[0] * len(known) + documents, frame.index)


def _typed_columns(frame: pd.DataFrame, texts: tuple[str, ...], table: str, reading: Reading) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    worded = 0
    guesses = {name: _guessed_from(name, table, reading) for name in _FIXED_KINDS if name in frame}
    # `published` is taken for the date by its name, but may hold yes and no.
    wrong = {name: header for name, header in guesses.items() if header and not _fits(frame[name], name, reading)}
    for name, column in frame.rename(columns=wrong).items():
        if name in texts or name == "vector":
            columns |= {name: as_text(column)} if name in texts else {}
            reading.read_as(frame, name, name, table=table)
        elif name in _FIXED_KINDS:
            if (values := _FIXED_KINDS[name](column, reading, lenient=bool(guesses[name]))).notna().any():
                columns[name] = values
            reading.read_as(frame, name, name if name in columns else "not used (no value)", table=table)
        elif (further := typed(column, reading)) is not None:
            columns[name], kind = further, column_kind(further)
            ours = next((ours for ours, header in wrong.items() if header == name), name)
            reading.read_as(frame, ours, f"{kind} column of the {table}", table=table)
            if (worded := worded + (kind in ("text", "category"))) > MAX_TEXT_COLUMNS:
                raise InputError(
                    f"{reading.file(frame.index[0])} has more than {MAX_TEXT_COLUMNS} columns of text or categories, "
                    'and each gets an index. Join them, remove some, or set them to "ignore" under [data.kinds].'
                )
        if name in columns and columns[name].dtype == "str":
            long = columns[name][columns[name].str.len() > MAX_FIELD_CHARS]
            problem = f"{name} is longer than {MAX_FIELD_CHARS:,} characters"
            reading.error("files_readable", long, problem, "Shorten it, or split the document.")
    return pd.DataFrame(columns)


def _guessed_from(name: str, table: str, reading: Reading) -> str | None:
    """The header that was taken for our column `name`, unless the user chose it or it has that very name."""
    is_told = {name, f"{table}.{name}"} & reading.settings.data.columns.keys()
    return None if is_told else reading.renamed.get(f"{table}.{name}")


def _fits(column: pd.Series, name: str, reading: Reading) -> bool:
    sample = filled(column).dropna().head(100)
    values = _FIXED_KINDS[name](sample, trial := reading.trial(), lenient=True)
    return trial.failed or values.count() >= len(sample) / 2


def _one_row_an_id(frame: pd.DataFrame, key: str, reading: Reading) -> pd.DataFrame:
    if frame[key].is_unique:
        return frame
    copies = frame.duplicated()
    reading.warn("rows_unique", frame[key][copies], "a row is repeated", "It counts once.")
    frame = frame[~copies]
    if len(again := frame[frame[key].duplicated()]):
        first = frame.index[frame[key] == again[key].iloc[0]][0]
        problem = f"{key} is used again for another row, after {reading.where(first, beside=again.index[0])}"
        reading.error("rows_unique", again[key], problem, "Give each row its own id.")
    return frame.drop(again.index)
