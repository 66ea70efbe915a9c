"""A few trees on top of a trained model, which teach it the kinds of search that its judged queries lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ltr_assets.learners.interface import Model, Rows
from ltr_assets.learners.trees import TreeModel
from ltr_assets.threads import lightgbm_threads

_ROUNDS = 30
_PARAMETERS = {
    "objective": "lambdarank",
    "num_leaves": 8,
    "learning_rate": 0.3,
    "min_data_in_leaf": 5,
    "max_delta_step": 2,
    "lambda_l2": 3,
    # A steep loss stops pushing once a document is first. A wider margin would cost judged queries more.
    "sigmoid": 3,
    "lambdarank_norm": False,
    "lambdarank_truncation_level": 10,
    "min_data_in_bin": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Corrected:
    """A model that is not made of trees, plus its correction."""

    model: Model
    trees: TreeModel

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.model.predict(matrix) + self.trees.predict(matrix)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return self.model.contributions(matrix) + self.trees.contributions(matrix)

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        self.trees.save(folder)


def corrected(model: Model, parts: Sequence[Rows], names: list[str], read: Sequence[str]) -> Model:
    """`model` plus trees that are fitted to its errors on `parts`, and that read only the features `read`.

    Each of those can only raise a score, and is 0 for most candidates, whose order therefore stays as it was.
    """
    import lightgbm as lgb

    is_read = np.isin(names, read)
    parts = [part.informative() for part in parts if len(part.groups)]
    parts = [
        part.of_queries(np.logical_or.reduceat(part.matrix[:, is_read].any(axis=1), part.starts))
        for part in parts
        if len(part.groups)
    ]
    if not sum(len(part.groups) for part in parts):
        return model
    matrix = np.concatenate([part.matrix for part in parts])
    scores = model.predict(matrix)
    matrix[:, ~is_read] = 0
    levels, labels = np.unique(np.concatenate([part.gains for part in parts]), return_inverse=True)
    groups = np.concatenate([part.groups for part in parts])
    rows = lgb.Dataset(matrix, labels, group=groups, init_score=scores, feature_name=names)
    shape = {"label_gain": levels.tolist(), "monotone_constraints": is_read.astype(int).tolist()}
    with lightgbm_threads():
        return with_trees(model, TreeModel(lgb.train(_PARAMETERS | shape, rows, _ROUNDS).model_to_string()))


def with_trees(model: Model, added: TreeModel) -> Model:
    """A model whose score is the sum of both."""
    if isinstance(model, Corrected):
        return Corrected(model.model, model.trees.followed_by(added))
    return model.followed_by(added) if isinstance(model, TreeModel) else Corrected(model, added)
