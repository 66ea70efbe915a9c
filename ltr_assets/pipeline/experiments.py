"""Cross-validation and ablation: retraining to learn something, on training and validation queries alone."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.evaluation.comparison import paired
from ltr_assets.features.featurizer import BASE_FAMILIES
from ltr_assets.learners import Model, TrainingData, load_model, train
from ltr_assets.metrics import JudgedRun
from ltr_assets.pipeline.data import FoldBuild, judgments_of
from ltr_assets.pipeline.features import feature_families, feature_table
from ltr_assets.pipeline.retrieval import signals, tuned_baseline
from ltr_assets.pipeline.stage import Build, Result, stage
from ltr_assets.pipeline.training import lambdamart_model, training_data
from ltr_assets.retrieval.hybrid import group_sizes

_WITHOUT: dict[str, dict[str, list[str]]] = {"custom": {"custom": []}}


class CrossValidation(Result):
    comparison: dict[str, Any] | None = None


@stage(lambdamart_model, settings=("folds", "gate.confidence"))
def cross_validation(build: Build, folder: Path) -> CrossValidation:
    """Baseline and model, each tuned and trained anew for every fold."""
    folds = [held_out_ndcg(fold, split) for fold, split in held_out(build)] if build.settings.folds else []
    if not folds:
        return CrossValidation()
    pooled = pd.concat(folds)
    by_fold = [{"queries": len(fold), **fold.mean().to_dict()} for fold in folds]
    return CrossValidation(comparison=paired(pooled["baseline"], pooled["model"], build.settings) | {"folds": by_fold})


def held_out(build: Build) -> list[tuple[Build, str]]:
    """Builds, each with the split to score: the folds' held-out queries, or without folds the validation queries."""
    folds = build.settings.folds
    return [(FoldBuild(build, fold, folds), "test") for fold in range(folds)] if folds else [(build, "validation")]


def held_out_ndcg(build: Build, split: str, model: Model | None = None, names: list[str] | None = None) -> pd.DataFrame:
    """NDCG@10 of `baseline` and `model` for each query of a split. By default the model is the build's own."""
    rows = signals(build, split)
    judged = JudgedRun(rows, judgments_of(build, split), gain=build.settings.labels.gain)
    model = model or load_model(build.folder(lambdamart_model))
    scores = {
        "baseline": tuned_baseline(build).scores(rows, group_sizes(rows)),
        "model": model.predict(feature_table(build, split, names or list(feature_families(build))).to_numpy()),
    }
    return pd.DataFrame({name: judged.ndcg(values) for name, values in scores.items()}, index=judged.query_ids)


def ablations(build: Build) -> Iterator[dict[str, Any]]:
    """The model without each family of features, or each column of a feature table, set against the whole model."""
    whole = pd.concat(held_out_ndcg(*part) for part in held_out(build))["model"]
    for name, parts in _left_out(build):
        result = paired(whole, pd.concat(parts)["model"], build.settings)
        yield {
            "without": name,
            "queries": result["queries"],
            "whole_ndcg": result["baseline"],
            "ndcg": result["model"],
            "change_interval": result["difference_interval"],
        }


def _left_out(build: Build) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """A family is left out of a whole new build, since later features and retrieval read it. A column is dropped."""
    families = feature_families(build)
    for family in dict.fromkeys(family for family in families.values() if family not in BASE_FAMILIES):
        yield family, [held_out_ndcg(*part) for part in held_out(_without_family(build, family))]
    for column in (name for name, family in families.items() if family == "table" and len(families) > 1):
        yield column, [held_out_ndcg(part, split, *_without_column(part, column)) for part, split in held_out(build)]


def _without_family(build: Build, family: str) -> Build:
    features = _WITHOUT.get(family) or {"without": [*build.settings.features.without, family]}
    removed = {name for name, owner in feature_families(build).items() if owner == family}
    settings = build.settings.updated({"features": features, "model": _constraints_without(build, removed)})
    return Build(build.dataset, settings, build.progress)


def _without_column(build: Build, column: str) -> tuple[Model, list[str]]:
    data = training_data(build)
    names, place = [name for name in data.names if name != column], data.names.index(column)
    rows = (replace(part, matrix=np.delete(part.matrix, place, axis=1)) for part in (data.train, data.validation))
    settings = build.settings.updated({"model": _constraints_without(build, {column})})
    return train(TrainingData(names, *rows), settings).model, names


def _constraints_without(build: Build, removed: set[str]) -> dict[str, list[str]]:
    sides = {side: getattr(build.settings.model, side) for side in ("increasing", "decreasing")}
    return {side: [name for name in names if name not in removed] for side, names in sides.items()}
