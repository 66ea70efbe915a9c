"""Judgments and runs on their own, for scoring rankings that were made elsewhere."""

from pathlib import Path

import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.schema import ENGINE_SCORE, among
from ltr_assets.sources.columns import missing_column
from ltr_assets.sources.flat import with_query_ids
from ltr_assets.sources.grade_column import refuse_doubtful_grade
from ltr_assets.sources.loading import load
from ltr_assets.sources.reading import Reading
from ltr_assets.sources.tables import clean_candidates, clean_judgments, one_grade_a_pair, require_doc_ids


def read_runs(qrels: Path, paths: list[Path], reading: Reading) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The judgments, and each run with its order as `engine_score`. Any format of those tables will do."""
    judgments, runs = None, []
    with reading.collecting():
        rows = with_query_ids(load([qrels], "judgments", reading), None)
        refuse_doubtful_grade(rows, reading)
        judgments = one_grade_a_pair(clean_judgments(require_doc_ids(rows, reading), reading), reading)
    for path in paths:
        with reading.collecting():
            runs.append(_run(path, judgments, reading))
    reading.raise_errors()
    return judgments, runs


def _run(path: Path, judgments: pd.DataFrame | None, reading: Reading) -> pd.DataFrame:
    rows = with_query_ids(load([path], "candidates", reading), None)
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
    return run
