"""A budgeted search over a learner's settings, scored on the validation queries."""

import time
from typing import Any

from ltr_assets.config import Settings
from ltr_assets.errors import InputError
from ltr_assets.learners import LEARNERS, learner_name, train
from ltr_assets.learners.interface import Trained, TrainingData
from ltr_assets.learners.quality import VALIDATION_NDCG, ndcg_at_10

RANGES: dict[str, tuple[float, float]] = {
    "learning_rate": (0.01, 0.2),
    "leaves": (4, 128),
    "min_rows_per_leaf": (5, 300),
    "hidden_units": (4, 64),
    "weight_decay": (0.1, 100.0),
}
"""Each range is searched on a log scale. A range of integers gives integers."""


def search(data: TrainingData, settings: Settings) -> tuple[Trained, list[dict[str, Any]]]:
    """The best model of `model.trials` trials, and each trial's record. The first has the settings as they are."""
    if not settings.model.trials:
        return train(data, settings), []
    import optuna

    space: dict[str, optuna.distributions.BaseDistribution] = {
        name: (
            optuna.distributions.IntDistribution(int(low), int(high), log=True)
            if isinstance(low, int)
            else optuna.distributions.FloatDistribution(low, high, log=True)
        )
        for name, (low, high) in _free_ranges(data, settings).items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=5)
    )
    trials: list[dict[str, Any]] = []

    def attempt(values: dict[str, Any]) -> tuple[float, Trained]:
        trained = train(data, settings.updated({"model": values}))
        score = ndcg_at_10(data.validation, trained.model.predict(data.validation.matrix))
        trials.append({"number": len(trials), "parameters": trained.parameters, VALIDATION_NDCG: score})
        return score, trained

    deadline = time.monotonic() + settings.model.search_seconds
    best_score, best = attempt({})
    while len(trials) < settings.model.trials and time.monotonic() < deadline:
        trial = study.ask(space)
        score, trained = attempt(trial.params)
        study.tell(trial, score)
        if score > best_score:
            best_score, best = score, trained
    return best, trials


def _free_ranges(data: TrainingData, settings: Settings) -> dict[str, tuple[float, float]]:
    """The ranges of the learner's settings that the user has not set."""
    learner = learner_name(settings)
    free = {name: RANGES[name] for name in LEARNERS[learner] if getattr(settings.model, name) is None}
    if not free:
        reason = f"{', '.join(LEARNERS[learner])} are all set" if LEARNERS[learner] else "it has no settings to vary"
        raise InputError(f"model.trials asks for a search of the {learner} learner, but {reason}. Set it to 0.")
    if not len(data.validation.groups):
        raise InputError(
            "model.trials asks for a search, but no validation query has candidates of different grades to score it "
            "on. Set it to 0, or add validation queries."
        )
    return free
