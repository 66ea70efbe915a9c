"""Cross-validation and ablation: retraining to learn something, on training and validation queries alone."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ltr_assets.evaluation.comparison import paired
from ltr_assets.learners import Model, TrainingData, load_model, train
from ltr_assets.metrics import JudgedRun
from ltr_assets.pipeline.data import FoldBuild, has_text, judgments_of
from ltr_assets.pipeline.features import feature_families, feature_table
from ltr_assets.pipeline.retrieval import signals, tuned_baseline
from ltr_assets.pipeline.stage import Build, Facts, stage
from ltr_assets.pipeline.training import lambdamart_model, training_data
from ltr_assets.retrieval.hybrid import group_sizes

_WITHOUT = {"cross_encoder": {"cross_encoder": None}, "custom": {"custom": []}}
_ALWAYS_BUILT = ("text_scores", "classic")


@stage(lambdamart_model, settings=("folds", "gate.confidence"))
def cross_validation(build: Build, folder: Path) -> Facts:
    """Baseline and model, each tuned and trained anew for every fold."""
    folds = [held_out_ndcg(fold, split) for fold, split in held_out(build)] if build.settings.folds else []
    if not folds:
        return {"result": None}
    pooled = pd.concat(folds)
    by_fold = [{"queries": len(fold), **fold.mean().to_dict()} for fold in folds]
    return {"result": paired(pooled["baseline"], pooled["model"], build.settings) | {"folds": by_fold}}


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
    families = feature_families(build)
    for name in dict.fromkeys(families.values() if has_text(build) else families):
        if name in _ALWAYS_BUILT or len(families) == 1:
            continue
        if has_text(build):
            parts = [held_out_ndcg(*part) for part in held_out(_without_family(build, name))]
        else:
            parts = [held_out_ndcg(part, split, *_without_column(part, name)) for part, split in held_out(build)]
        result = paired(whole, pd.concat(parts)["model"], build.settings)
        yield {
            "without": name,
            "queries": result["queries"],
            "whole_ndcg": result["baseline"],
            "ndcg": result["model"],
            "change_interval": result["difference_interval"],
        }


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
