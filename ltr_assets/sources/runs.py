"""Judgments and runs on their own, for scoring rankings that were made elsewhere."""

from pathlib import Path

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, among
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.flat import with_one_id_a_spelling, with_query_ids
from ltr_assets.sources.grade_column import refuse_doubtful_grade
from ltr_assets.sources.grades import count_rows, warn_of_scale
from ltr_assets.sources.loading import load
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import clean_candidates, clean_judgments, one_grade_a_pair, require_doc_ids


def read_runs(qrels: Path, paths: list[Path], reading: Reading) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The judgments, and each run with its order as `engine_score`. Any format of those tables will do."""
    judgments, texts, runs = None, None, []
    with reading.collecting():
        rows = load([qrels], "judgments", reading)
        if "query_id" not in rows:
            rows = with_one_id_a_spelling(rows, reading, may_repeat=True)
        texts = rows if "query" in rows else None
        refuse_doubtful_grade(rows, reading)
        graded = clean_judgments(require_doc_ids(rows, reading), reading)
        _refuse_meaningless(graded, reading)
        warn_of_scale(graded, reading)
        judgments = one_grade_a_pair(graded, reading)
    for path in paths:
        with reading.collecting():
            runs.append(_run(path, judgments, texts, reading))
    reading.raise_errors()
    return judgments, runs


def _refuse_meaningless(judgments: pd.DataFrame, reading: Reading) -> None:
    """Qrels with their columns in another order, or a run in their place, parse well and score nonsense."""
    if reading.failed or judgments.empty:
        return
    if not (judgments["relevance"] > 0).any():
        problem = "no grade is above 0"
    elif count_rows(judgments):
        problem = "the grades count 1, 2, 3 in every query, as ranks do"
    else:
        return
    query_id, doc_id, grade = judgments.iloc[0]
    raise InputError(
        f"{reading.where(judgments.index[0])} is read as the query {query_id!r}, the document {doc_id!r} and the "
        f"grade {grade:g}, and {problem}. Give the qrels first, with lines of `query 0 document grade`."
    )


def _run(path: Path, judgments: pd.DataFrame | None, texts: pd.DataFrame | None, reading: Reading) -> pd.DataFrame:
    rows = with_query_ids(load([path], "candidates", reading), texts)
    run = clean_candidates(rows, reading)
    if ENGINE_SCORE not in run:
        raise InputError(missing_column([("score", "rank")], list(rows.columns), path))
    if judgments is not None and len(judgments) and len(run):
        judged = judgments["query_id"].drop_duplicates()
        absent = judged[~among(judged, run["query_id"])]
        if len(absent) == len(judged):
            remedy = f"Ids there look like {run['query_id'].iloc[0]!r} and are compared as text: spell both alike."
            reading.error("ids_match", absent, f"no judged query is in {path.name}", remedy)
        else:
            reading.warn("ids_match", absent, f"a judged query is not in {path.name}", "It scores 0.")
            asked = run["query_id"].drop_duplicates()
            reading.warn("ids_match", asked[~among(asked, judged)], "a query has no judgments", "It is left out.")
            _refuse_unmatched_documents(run, judgments, reading)
    return run


def _refuse_unmatched_documents(run: pd.DataFrame, judgments: pd.DataFrame, reading: Reading) -> None:
    """Ids are compared as typed, as trec_eval does. Refused if none matches, or if most differ only in spelling."""
    ranked, judged = run["doc_id"].drop_duplicates(), judgments["doc_id"].drop_duplicates()
    is_judged = among(ranked, judged)
    ranked_forms, judged_forms = (ids.str.lower().str.replace(r"^0+|\.0+$", "", regex=True) for ids in (ranked, judged))
    alike = ~is_judged & among(ranked_forms, judged_forms)
    if is_judged.sum() > alike.sum():
        return
    example = judged[among(judged_forms, ranked_forms[alike].head(1))] if alike.any() else judged
    problem = f"doc_id matches nothing in {reading.file(judged.index[0]).name}"
    remedy = f"Ids there look like {example.iloc[0]!r} and are compared as text: spell both alike."
    reading.error("ids_match", ranked[alike] if alike.any() else ranked, problem, remedy)
