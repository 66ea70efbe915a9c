"""A small neural ranker under the listwise softmax loss, trained by L-BFGS."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from ltr_assets.config import Settings
from ltr_assets.learners.interface import Trained, TrainingData
from ltr_assets.learners.linear import softmax_loss
from ltr_assets.learners.network import Network, scaled
from ltr_assets.learners.quality import EarlyStopping

_MOST_ROWS = 300_000
_INNER_SHARE = 0.1


def fit(data: TrainingData, settings: Settings) -> Trained:
    chosen, random = settings.model, np.random.default_rng(settings.seed)
    features, units, decay = len(data.names), chosen.hidden_units or 16, chosen.weight_decay or 3.0
    rows = data.train.of_queries(random.permutation(len(data.train.groups)) < _MOST_ROWS / data.train.groups.mean())
    centre, spread = _centre_and_spread(rows.matrix)
    inputs, loss, queries = scaled(rows.matrix, centre, spread).astype(np.float32), softmax_loss(rows), len(rows.groups)

    sizes = [features, features * units, units, units]
    # Under the full penalty the hidden layer shrinks to nothing, and a linear model is left.
    penalties = decay * np.repeat([1, _INNER_SHARE, 0, 1], sizes)

    def layers(weights: np.ndarray) -> list[np.ndarray]:
        direct, inner, bias, outer = np.split(weights, np.cumsum(sizes[:-1]))
        return [direct, inner.reshape(features, units), bias, outer]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        direct, inner, bias, outer = layers(weights.astype(np.float32))
        hidden = np.tanh(inputs @ inner + bias)
        value, slope = loss((inputs @ direct + hidden @ outer).astype(np.float64))
        slope = slope.astype(np.float32)
        back = (1 - hidden**2) * outer * slope[:, None]
        gradient = np.concatenate([slope @ inputs, (inputs.T @ back).ravel(), back.sum(axis=0), slope @ hidden])
        pull = penalties * weights
        return (value + pull @ weights / 2) / queries, (gradient + pull) / queries

    # Outer weights stay at 0 or above, which loses nothing as tanh is odd. A monotone constraint is then a sign.
    directions = data.directions(chosen)
    signs = np.concatenate([directions, directions.repeat(units), np.zeros(units), np.ones(units)])
    first = random.normal(size=len(signs)) * np.repeat([0, features**-0.5, 0.5, 0.1], sizes)
    kept = np.where(signs, signs * np.abs(first), first)
    stopping = EarlyStopping(least=20, patience=30, most=chosen.rounds or 200)

    def after_round(intermediate_result: OptimizeResult) -> None:
        nonlocal kept
        scores = Network(centre, spread, *layers(intermediate_result.x)).predict(data.validation.matrix)
        if stopping.record_scores(data.validation, scores):
            kept = intermediate_result.x.copy()
        if stopping.finished:
            raise StopIteration

    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    options = {"maxiter": stopping.most, "ftol": 1e-7}
    minimize(objective, kept, jac=True, method="L-BFGS-B", bounds=bounds, callback=after_round, options=options)
    network = Network(centre, spread, *layers(kept))
    return Trained(network, {"hidden_units": units, "weight_decay": decay}, stopping.curve, stopping.kept)


def _centre_and_spread(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A feature that never varied gets a spread so wide that no value of it moves the score."""
    present = np.maximum((~np.isnan(matrix)).sum(axis=0), 1)
    centre = np.nansum(matrix, axis=0, dtype=np.float64) / present
    spread = np.nansum(np.abs(matrix - centre), axis=0) / present
    return centre, np.where(np.fmax.reduce(matrix) > np.fmin.reduce(matrix), spread, 1e300)
