import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.config.data import SplitSettings
from ltr_assets.errors import InputError
from ltr_assets.sources.splits import assign_splits

ALL = {"train", "validation", "test"}


def split(texts, **columns):
    texts = [f"query {number}" for number in range(texts)] if isinstance(texts, int) else texts
    splits, method = assign_splits(pd.DataFrame({"query": texts, **columns}), SplitSettings())
    return splits.tolist(), method


def test_hash_keeps_duplicates_together_and_moves_no_old_query():
    splits, method = split(2000)
    assert method == "hash" and splits[:500] == split(500)[0]
    assert [splits.count(name) / 2000 for name in ("train", "test")] == pytest.approx([0.7, 0.15], abs=0.03)
    assert split([f"QUERY  {number}?" for number in range(2000)])[0] == splits


@given(st.sets(st.integers(0, 999), min_size=3, max_size=14))
def test_tiny_sets_fill_every_split(numbers):
    assert set(split([f"q{number}" for number in numbers])[0]) == ALL


def test_two_queries_are_too_few():
    with pytest.raises(InputError, match="too few different queries"):
        split(["Cheap Flights", "cheap  flights", "flights, cheap", "hotels"])


@given(st.lists(st.integers(0, 9), min_size=3).filter(lambda days: len(set(days)) > 2))
def test_time_never_trains_on_the_future_or_cuts_a_moment(days):
    splits, method = split(len(days), date=pd.to_datetime(days, unit="D"))
    spans = pd.Series(days).groupby(splits).agg(["min", "max"]).loc[["train", "validation", "test"]]
    assert method == "time" and (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all()


def test_undated_queries_train():
    splits, _ = split(20, date=pd.to_datetime([*range(19), None], unit="D"))
    assert splits == ["train"] * 13 + ["validation"] * 3 + ["test"] * 3 + ["train"]


def test_the_users_column_wins_and_its_gaps_are_filled():
    dates = pd.to_datetime(range(5), unit="D")
    given = split(["a", "b", "c", "A!", "d"], split=["test", "validation", "train", None, None], date=dates)
    assert given == (["test", "validation", "train", "test", "train"], "given")
    splits, _ = split(100, split=["train"] * 80 + ["test"] * 20)
    assert splits[80:] == ["test"] * 20 and set(splits[:80]) == {"train", "validation"}
    splits, _ = split(100, split=["validation"] * 80 + ["test"] * 20)
    assert splits[80:] == ["test"] * 20 and set(splits[:80]) == {"train", "validation"}
    assert split(100, split=["test"] * 100) == split(100)
