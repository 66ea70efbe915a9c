"""The one rule that is not learned: a document whose id is the query comes first. Judged queries hardly hold any."""

import numpy as np

from ltr_assets.learners.correction import with_trees
from ltr_assets.learners.interface import Model
from ltr_assets.learners.step_trees import Steps
from ltr_assets.learners.trees import TreeModel
from ltr_assets.schema import ID_BONUS, ID_MATCH

_ROWS_A_MATCH = 10**9  # SHAP values then charge the other documents next to nothing for not matching


def with_id_rule(model: Model, names: list[str]) -> Model:
    """The model plus one tree, so that plain LightGBM follows the rule too."""
    if ID_MATCH not in names:
        return model
    step = Steps(names.index(ID_MATCH), np.array([0.5]), np.array([0.0, 1.0]), np.array([_ROWS_A_MATCH, 1]), 0)
    return with_trees(model, TreeModel.of([step.tree(ID_BONUS)], names))
