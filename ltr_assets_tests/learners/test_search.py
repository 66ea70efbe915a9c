import pytest

from ltr_assets.errors import InputError
from ltr_assets.learners import train
from ltr_assets.learners.quality import VALIDATION_NDCG, ndcg_at_10
from ltr_assets.learners.search import search
from ltr_assets_tests.learners.samples import settings, training_data

DATA = training_data(30)


def score(trained):
    return ndcg_at_10(DATA.validation, trained.model.predict(DATA.validation.matrix))


@pytest.mark.parametrize("learner", ["lambdarank", "xgboost", "neural"])
def test_starts_from_the_defaults_and_keeps_the_best_trial(learner):
    chosen = settings(learner, trials=7, rounds=10)
    best, trials = search(DATA, chosen)
    default = train(DATA, chosen)
    assert trials[0] == {"number": 0, "parameters": default.parameters, VALIDATION_NDCG: score(default)}
    assert [trial["number"] for trial in trials] == list(range(7))
    assert len({str(trial["parameters"]) for trial in trials}) == 7
    assert score(best) == max(trial[VALIDATION_NDCG] for trial in trials)


def test_the_seed_decides_the_trials():
    first, again, other = (search(DATA, settings(seed=seed, trials=7, rounds=3))[1] for seed in (0, 0, 1))
    assert first == again
    assert first[1]["parameters"] != other[1]["parameters"]


def test_a_setting_that_was_given_is_not_varied():
    _, trials = search(DATA, settings(trials=3, rounds=3, leaves=5))
    assert [trial["parameters"]["num_leaves"] for trial in trials] == [5, 5, 5]


def test_no_trial_but_the_first_starts_after_the_time_is_up():
    assert len(search(DATA, settings(trials=1000, rounds=3, search_seconds=1e-9))[1]) == 1


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        (DATA, {"learner": "linear"}, "no settings to vary"),
        (DATA, {"learner": "xgboost", "leaves": 4, "learning_rate": 0.1}, "are all set"),
        (training_data(5, 0), {}, "no validation query"),
    ],
)
def test_a_search_that_can_find_nothing_is_refused(data, model, message):
    with pytest.raises(InputError, match=message):
        search(data, settings(trials=3, **model))
