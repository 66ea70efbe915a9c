"""Ranking a later run's queries with an earlier run's model, for `ltr compare`."""

import pandas as pd

from ltr_assets.config import Settings, merged
from ltr_assets.errors import InputError
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.shared_ranking import open_with_cache
from ltr_assets.pipeline.stage import Build
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.report.runs import SavedRun


def rescored(older: SavedRun, newer: SavedRun, queries: pd.DataFrame) -> pd.DataFrame:
    """`query_id`, `doc_id` and `score` for these rows of the newer run's queries, with that run's candidates."""
    if newer.record.compared_with is None:
        raise InputError("both runs were made by release 0.1.0")
    chosen: dict = {}
    for name, value in newer.record.settings.items():
        table, _, key = name.partition(".")
        chosen = merged(chosen, {table: {key: value} if key else value})
    build = Build(newer.dataset, Settings().updated(chosen))
    # The run's own outputs, so that nothing is made from the files as they are now.
    build.folders = {stage: newer.record.folder(newer.dataset, stage) for stage in newer.record.folders}
    ranker = open_with_cache(older.record.folder(older.dataset, lambdamart_model.name))
    return source_of(build).scored_by(ranker, queries)
