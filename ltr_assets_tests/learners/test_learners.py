"""What every learner promises."""

from functools import cache

import numpy as np
import pytest

from ltr_assets.errors import InputError
from ltr_assets.learners import LEARNERS, Rows, TrainingData, load_model, train
from ltr_assets.learners.quality import ndcg_at_10
from ltr_assets_tests.learners.samples import NAMES, rows, settings, training_data

every_learner = pytest.mark.parametrize("learner", LEARNERS)
UNSEEN = rows(60, seed=2).informative()


@cache
def model_of(learner):
    return train(training_data(), settings(learner)).model


def best_single_feature(unseen):
    return ndcg_at_10(unseen, unseen.matrix[:, NAMES.index("good")])


@every_learner
def test_beats_the_best_single_feature_on_unseen_queries(learner):
    assert ndcg_at_10(UNSEEN, model_of(learner).predict(UNSEEN.matrix)) > best_single_feature(UNSEEN) + 0.03


@every_learner
def test_learns_from_fractional_grades(learner):
    trained = train(training_data(fractional=True), settings(learner))
    assert "replaced_by" not in trained.parameters
    assert ndcg_at_10(UNSEEN, trained.model.predict(UNSEEN.matrix)) > best_single_feature(UNSEEN) + 0.03


@every_learner
def test_the_same_seed_writes_the_same_bytes_and_they_load(learner, tmp_path):
    saved = []
    for name, model in (("first", model_of(learner)), ("again", train(training_data(), settings(learner)).model)):
        (tmp_path / name).mkdir()
        model.save(tmp_path / name)
        saved.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    assert saved[0] == saved[1]
    assert np.array_equal(load_model(tmp_path / "first").predict(UNSEEN.matrix), model.predict(UNSEEN.matrix))


@pytest.mark.parametrize("learner", ["lambdarank", "pairwise", "listwise", "xgboost", "neural"])
def test_another_seed_gives_another_model(learner):
    data = training_data(20, size=60)
    first, second = (train(data, settings(learner, seed, rounds=5)).model.predict(UNSEEN.matrix) for seed in (0, 1))
    assert not np.array_equal(first, second)


@every_learner
def test_a_score_does_not_depend_on_the_other_rows(learner):
    model, matrix = model_of(learner), UNSEEN.matrix[:37]
    assert model.predict(np.asfortranarray(matrix)).tolist() == [model.predict(row[None])[0] for row in matrix]
    assert model.predict(matrix[:0]).shape == (0,)


@every_learner
def test_contributions_add_up_even_for_missing_and_extreme_values(learner):
    odd = np.array([[np.nan], [0], [3e38], [-3e38]], np.float32).repeat(len(NAMES), axis=1)
    model, matrix = model_of(learner), np.vstack([UNSEEN.matrix[:50], odd])
    parts = model.contributions(matrix)
    assert np.isfinite(parts).all()
    np.testing.assert_allclose(parts.sum(axis=1), model.predict(matrix), atol=1e-7)
    size = dict(zip(NAMES, np.abs(parts[:50, :-1]).mean(axis=0), strict=True))
    assert size["good"] > 3 * size["noise"]
    assert np.abs(parts[:, [NAMES.index("same"), NAMES.index("empty")]]).max() < 1e-9


def changes_along(model, name):
    """How the score changes as one feature rises and the others stay."""
    grid = np.linspace(-4, 4, 120, dtype=np.float32)
    matrix = UNSEEN.matrix[:30].repeat(len(grid), axis=0)
    matrix[:, NAMES.index(name)] = np.tile(grid, 30)
    return np.diff(model.predict(matrix).reshape(30, -1))


@every_learner
def test_monotone_constraints_hold_for_the_whole_model(learner):
    """Left free, the model goes against both `bad` rising and `gappy` falling."""
    assert changes_along(model_of(learner), "bad").min() < 0 < changes_along(model_of(learner), "gappy").max()
    model = train(training_data(), settings(learner, increasing=["good", "wavy", "bad"], decreasing=["gappy"])).model
    assert min(changes_along(model, name).min() for name in ("good", "wavy", "bad")) >= -1e-12
    assert changes_along(model, "gappy").max() <= 1e-12
    assert changes_along(model, "good").max() > 0


@every_learner
@pytest.mark.parametrize(("queries", "validation"), [(8, 2), (1, 0)])
def test_a_few_small_queries_give_a_model_that_is_not_constant(learner, queries, validation):
    data = training_data(queries, validation, size=5)
    assert np.ptp(train(data, settings(learner)).model.predict(data.train.matrix[:5])) > 0


@every_learner
def test_features_that_never_differ_within_a_query_are_refused(learner):
    per_query = Rows(np.arange(10, dtype=np.float32).repeat(4)[:, None], np.tile([0.0, 0, 1, 3], 10), np.full(10, 4))
    with pytest.raises(InputError, match="constant"):
        train(TrainingData.of(["length"], per_query, per_query), settings(learner))


def test_constraints_against_the_judgments_are_refused_and_not_shipped_as_a_constant():
    rising = Rows(np.arange(40, dtype=np.float32)[:, None] % 4, np.tile([0.0, 0, 1, 3], 10), np.full(10, 4))
    with pytest.raises(InputError, match="check their directions"):
        train(TrainingData.of(["stars"], rising, rising), settings(decreasing=["stars"]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"learner": "nueral"}, "Did you mean 'neural'"),
        ({"increasing": ["god"]}, "Did you mean 'good'"),
        ({"increasing": ["good"], "decreasing": ["good"]}, "Remove it from one"),
    ],
)
def test_wrong_settings_name_the_remedy(model, message):
    with pytest.raises(InputError, match=message):
        train(training_data(), settings(**model))
