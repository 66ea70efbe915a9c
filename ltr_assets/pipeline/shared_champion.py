"""Holding a model to the champion that another home has put in a shared MLflow registry."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.comparison import HEADLINE
from ltr_assets.evaluation.live_model import against_live
from ltr_assets.files import PARTIAL_PREFIX
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.data import corpus_of
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.shared_ranking import open_with_cache
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.runs import RunRecord
from ltr_assets.tracking.tracker import Tracker

_WAY_OUT = "To replace it even so, delete the alias `champion` in MLflow and run again."


def held_to_shared_champion(build: Build, tracker: Tracker, record: RunRecord, bundle: Bundle) -> RunRecord:
    """Reject a model that passed the gate, unless it is shown to be as good as the other home's champion."""
    if record.status != "promoted":
        return record
    with tracker.registry() as registry:
        champion = registry.foreign_champion()
    if champion is None:
        return record
    objection: str | None
    if champion.is_pinned:
        objection = "is pinned by a rollback. `ltr promote` in that home lifts the pin."
    else:
        objection = None if champion.bundle_id == bundle.id else _objection(build, tracker, bundle)
    if objection is None:
        registry.allow(champion, bundle.id)
        return record
    note = f"Another home's champion, version {champion.number} in MLflow's registry, {objection}"
    figures = record.figures | {"shared_champion": note}
    return replace(record, status="rejected", message=f"{record.message} {note}", figures=figures)


def _objection(build: Build, tracker: Tracker, bundle: Bundle) -> str | None:
    per_query = build.folder(evaluation_report) / "per_query.parquet"
    if not per_query.is_file():
        return f"cannot be compared with a ranker that was not evaluated. {_WAY_OUT}"
    ndcg = pd.read_parquet(per_query).set_index("query_id")[f"model_{HEADLINE}"]
    with TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=build.dataset.state) as folder:
        try:
            with tracker.registry() as registry:
                theirs = registry.download_champion(Path(folder))
        except LtrError as error:
            return f"cannot be downloaded, so this model was not compared with it. {error} {_WAY_OUT}"
        found = against_live(
            partial(open_with_cache, theirs), bundle, corpus_of(build), ndcg, source_of(build).scored_by, build.settings
        )
    if not (result := found["comparison"]):
        return f"could not be compared with this model. {found['note'].partition(', so the')[0]}. {_WAY_OUT}"
    allowed = build.settings.gate.max_champion_loss
    if result["model"] >= result["baseline"] * (1 - allowed):
        return None
    return (
        f"is better: {result['baseline']:.4f} against {result['model']:.4f} on the {result['queries']:,} test queries "
        f"that neither trained on. gate.max_champion_loss allows {allowed * 100:g}%."
    )
