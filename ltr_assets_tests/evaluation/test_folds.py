import numpy as np
import pandas as pd
import pytest

from ltr_assets.errors import InputError
from ltr_assets.evaluation.folds import fold_splits

SPLITS = np.array(["train"] * 80 + ["validation"] * 20 + ["test"] * 20)
QUERIES = pd.DataFrame({"query": [f"Query {n // 2}" if n % 2 else f"{n // 2}  query?" for n in range(120)]})


def test_each_query_is_held_out_once_with_its_duplicate_and_no_test_query_is_used():
    folds = np.array([fold_splits(QUERIES, SPLITS, fold, 5) for fold in range(5)])
    assert ((folds == "test").sum(axis=0) == (SPLITS != "test")).all()
    assert (folds[:, SPLITS == "test"] == "unused").all()
    assert (folds[:, ::2] == folds[:, 1::2]).all()


def test_dated_folds_learn_from_their_past_alone():
    queries = QUERIES.assign(date=pd.date_range("2024-01-01", periods=120))
    for fold in range(5):
        dates = queries["date"].groupby(fold_splits(queries, SPLITS, fold, 5))
        assert dates.max()["train"] < dates.min()["validation"] <= dates.max()["validation"] < dates.min()["test"]


def test_too_few_queries_are_refused():
    with pytest.raises(InputError, match="too few for 5 folds"):
        fold_splits(QUERIES[:4], SPLITS[:4], 1, 5)
