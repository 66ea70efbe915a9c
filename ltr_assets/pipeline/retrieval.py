"""The stages that find candidates and tune the baseline."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ltr_assets.features.leaks import first_queries
from ltr_assets.files import read_json, write_json
from ltr_assets.pipeline.candidate_sources import source_of
from ltr_assets.pipeline.candidate_sources.interface import FoundCandidates
from ltr_assets.pipeline.click_history import click_history
from ltr_assets.pipeline.data import judgments_of, query_splits
from ltr_assets.pipeline.history import judged_queries
from ltr_assets.pipeline.indexes import embeddings, lexical_index
from ltr_assets.pipeline.leaks import LEAK_SETTINGS, leaks_in
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.retrieval.hybrid import Baseline, tune_baseline
from ltr_assets.schema import PAIR


class TunedBaseline(Result):
    kind: str
    formula: str
    candidates: str
    validation_ndcg_at_10: float


@stage(query_splits, lexical_index, embeddings, judged_queries, click_history, settings=("retrieval", "recipe"))
def candidates(build: Build, folder: Path) -> FoundCandidates:
    """Each query's candidates, with BM25 and cosine: the user's own, or the best of every retriever."""
    return source_of(build).find(folder)


@stage(candidates, settings=("baseline", "labels", *LEAK_SETTINGS))
def baseline_weights(build: Build, folder: Path) -> TunedBaseline:
    """The ranking to beat: BM25 and cosine blended with the weight that does best on validation."""
    validation, judgments = signals(build, "validation"), judgments_of(build, "validation")
    names, settings = _sound(build, source_of(build).signal_names(for_baseline=True)), build.settings
    baseline = tune_baseline(validation, judgments, names, settings.baseline.columns, settings.labels.gain)
    write_json(folder / "baseline.json", asdict(baseline))
    return TunedBaseline(
        kind=baseline.kind,
        formula=baseline.formula,
        candidates="all of the model's" if baseline.wide else "its own",
        validation_ndcg_at_10=baseline.validation_ndcg,
    )


def tuned_baseline(build: Build) -> Baseline:
    return Baseline(**read_json(build.folder(baseline_weights) / "baseline.json"))


def signals(build: Build, split: str) -> pd.DataFrame:
    """A split's candidates with the scores that baselines read, row for row with its feature table."""
    return source_of(build).signals(build.folder(candidates), split)


def signal_names(build: Build, table: pd.DataFrame) -> list[str]:
    return _sound(build, [name for name in source_of(build).signal_names() if name in table])


def _sound(build: Build, names: list[str]) -> list[str]:
    """Those of the signals `names` that leak no label."""
    return [name for name in names if name not in build.once(_leaking_signals)]


def _leaking_signals(build: Build) -> list[str]:
    train = first_queries(signals(build, "train"))
    graded = train.merge(judgments_of(build, "train")[[*PAIR, "relevance"]], how="left", on=PAIR)
    families = {name: "table" for name in source_of(build).signal_names() if name in train}
    return leaks_in(build, graded.fillna({"relevance": 0}), families)[0]
