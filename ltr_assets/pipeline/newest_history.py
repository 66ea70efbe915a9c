"""After the verdict, gives the trees that will serve a history that runs to the end of the log."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from ltr_assets.errors import InputError
from ltr_assets.files import PARTIAL_PREFIX, digest, link_tree, sync_to_disk, written_aside
from ltr_assets.history.clicks import history_end
from ltr_assets.metrics import JudgedRun
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.catalogue_update import catalogue_after
from ltr_assets.pipeline.click_history import count_clicks
from ltr_assets.pipeline.data import corpus_of, judgments_of, raw_corpus, split_queries
from ltr_assets.pipeline.shared_ranking import open_with_cache
from ltr_assets.pipeline.stage import Build
from ltr_assets.ranker.bundle import CLICKS, MANIFEST, Bundle
from ltr_assets.schema import among
from ltr_assets.store.live import SERVED, changing_models, read_models

_MOST_SEARCHES = 1500


def with_newest_history(build: Build, bundle: Bundle) -> str | None:
    """Seal a copy of `bundle` that counts the whole log, and return its place in the data set's state."""
    if not (bundle.folder / CLICKS).is_dir() or (clicks := corpus_of(build).clicks) is None:
        return None
    folder = build.dataset.state / SERVED / digest(bundle.id, build.key(raw_corpus))
    if not folder.is_dir():
        end = clicks["time"].to_numpy().max() + np.timedelta64(1, "us")
        with written_aside(folder) as partial:
            link_tree(bundle.folder, partial)
            shutil.rmtree(partial / CLICKS)
            (partial / MANIFEST).unlink()
            count_clicks(build, np.array([end]), partial / CLICKS)
            Bundle.seal(partial, {}, bundle.about | {"judged_bundle_id": bundle.id})
        sync_to_disk(folder)
    return folder.relative_to(build.dataset.state).as_posix()


def renew_live_history(build: Build, new: Bundle) -> str:
    """For a rejected run: give the live trees the newer history unless they do worse with it. Returns what happened."""
    models, state = read_models(build.dataset), build.dataset.state
    live = models.live_version
    if not (live and new.is_learned and not models.pinned and (state / live.served_bundle / CLICKS).is_dir()):
        return ""
    served = state / live.served_bundle
    clicks, is_timed = corpus_of(build).clicks, corpus_of(build).notes.get("clicks", {}).get("by_time")
    if clicks is None or not is_timed or clicks["time"].max() < history_end(served / CLICKS):
        return ""
    try:
        scores = _with_either_history(build, new, served)
    except InputError as error:
        return f"The live model keeps its history, since it cannot rank the new searches ({error})."
    if scores is None:
        return "The live model keeps its history: too few searches came after it to try a newer one."
    old, newer = scores
    measured = f"NDCG@10 {newer:.4f} against {old:.4f} with its own, on the latest searches"
    if newer < old * (1 - build.settings.gate.max_champion_loss):
        return f"The live model keeps its history, since the newer one does worse: {measured}."
    renewed = with_newest_history(build, Bundle.open(state / live.bundle))
    with changing_models(build.dataset) as models:
        if (version := models.live_version) != live or version is None or models.pinned:
            return ""  # a rollback or a promotion came meanwhile
        version.served = renewed
    return f"The live model keeps its trees and gets the newer history: {measured}."


def _with_either_history(build: Build, new: Bundle, served: Path) -> tuple[float, float] | None:
    """The live trees' NDCG@10 with their own history and with a newer one.

    Of the test searches that the live history has not seen, the earlier half goes into the newer history, and the
    later half is scored.
    """
    queries = split_queries(build)
    queries = queries[(queries["split"] == "test") & (queries["date"] >= history_end(served / CLICKS))]
    middle = queries["date"].quantile(0.5, interpolation="higher")
    queries = queries[queries["date"] >= middle]
    if len(queries) < build.settings.gate.min_test_queries:
        return None
    queries, judgments = queries.sort_values("date").tail(_MOST_SEARCHES), judgments_of(build, "test")
    judgments = judgments[among(judgments["query_id"], queries["query_id"])]
    scratch = TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=build.dataset.state)
    with scratch, catalogue_after(build, new, served) as store:
        count_clicks(build, np.array([pd.Timestamp(middle).to_datetime64()]), Path(scratch.name))

        def ndcg(clicks: Path | None) -> float:
            run = source_of(build).scored_by(open_with_cache(served, store, clicks), queries)
            return float(JudgedRun(run, judgments, gain=build.settings.labels.gain).ndcg(run["score"]).mean())

        return ndcg(None), ndcg(Path(scratch.name))
