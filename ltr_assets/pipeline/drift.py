"""Warnings that this build's data differs from the live model's. None of them reads a test label."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ltr_assets.evaluation.drift import changed_amounts, distance
from ltr_assets.files import read_json
from ltr_assets.pipeline.data import query_splits, raw_corpus
from ltr_assets.pipeline.features import feature_families, feature_tables
from ltr_assets.pipeline.stage import Build, Stage
from ltr_assets.schema import among
from ltr_assets.store.live import read_models
from ltr_assets.store.runs import read_runs, run_of

_TABLES = ("documents", "queries", "judgments", "candidates", "features")
_NAMED = 5
_COLUMNS_AT_ONCE = 16


def row_count_drift(build: Build) -> list[str]:
    if not (live := _live_folder(build, raw_corpus)):
        return []
    before, now = (
        {f"The number of {name}": facts[name] for name in _TABLES if facts.get(name)}
        for facts in (read_json(live.with_suffix(".json")), build.result(raw_corpus).shown())
    )
    return changed_amounts(before, now, build.settings.retraining.max_row_change)


def label_drift(build: Build) -> list[str]:
    """The grades given, and how many of the candidates are relevant: judgments that point elsewhere lower that."""
    live = [_live_folder(build, stage, or_same=True) for stage in (raw_corpus, query_splits, feature_tables)]
    corpus, splits, features = live
    if not (corpus and splits and features) or features == build.folder(feature_tables):
        return []
    limit, warnings = build.settings.retraining.max_drift, []
    grades = _training_grades(corpus, splits), _training_grades(build.folder(raw_corpus), build.folder(query_splits))
    if (gap := distance(*grades)) > limit:
        means = f"their mean went from {grades[0].mean():.2f} to {grades[1].mean():.2f}"
        warnings.append(f"The training grades lie {gap:.2f} from the live model's: {means}.")
    before, now = (
        {"The percentage of training candidates that are relevant": _relevant_percentage(folder)}
        for folder in (features, build.folder(feature_tables))
    )
    return warnings + changed_amounts(before, now, limit)


def feature_drift(build: Build) -> list[str]:
    if not (live := _live_folder(build, feature_tables)):
        return []
    known, names = [row["feature"] for row in read_json(live.with_suffix(".json"))["features"]], feature_families(build)
    shared = [name for name in names if name in known]
    gaps: dict[str, float] = {}
    with pq.ParquetFile(live / "train.parquet") as old, pq.ParquetFile(_train_file(build)) as new:
        for start in range(0, len(shared), _COLUMNS_AT_ONCE):
            before, now = (file.read(shared[start : start + _COLUMNS_AT_ONCE]) for file in (old, new))
            gaps |= {name: distance(before[name], now[name]) for name in before.column_names}
    moved = sorted((name for name in gaps if gaps[name] > build.settings.retraining.max_drift), key=gaps.__getitem__)
    warnings = []
    if moved:
        listed = _listed([f"{name} ({gaps[name]:.2f})" for name in reversed(moved)])
        warnings.append(f"Features lie far from the live model's training data: {listed}.")
    if lost := [name for name in known if name not in names]:
        warnings.append(f"Features of the live model are gone: {_listed(lost)}.")
    return warnings


def _live_folder(build: Build, stage: Stage, *, or_same: bool = False) -> Path | None:
    """The stage's output in the live model's run, which pruning keeps; None if it is this build's own."""
    run = run_of(read_models(build.dataset).live_version, read_runs(build.dataset))
    is_comparable = run and "unlearned" not in run.figures and not build.settings.baseline_only
    folder = run.folder(build.dataset, stage.name) if run and is_comparable else None
    return folder if folder and folder.is_dir() and (or_same or folder != build.folder(stage)) else None


def _train_file(build: Build) -> Path:
    return build.folder(feature_tables) / "train.parquet"


def _training_grades(corpus: Path, splits: Path) -> np.ndarray:
    queries, judgments = pd.read_parquet(splits / "splits.parquet"), pd.read_parquet(corpus / "judgments.parquet")
    trained = among(judgments["query_id"], queries["query_id"][queries["split"] == "train"])
    return judgments["relevance"].to_numpy()[trained]


def _relevant_percentage(features: Path) -> float:
    relevance = pd.read_parquet(features / "train.parquet", columns=["relevance"])["relevance"]
    return round(100 * float((relevance > 0).mean()), 3) if len(relevance) else 0.0


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
