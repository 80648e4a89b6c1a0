"""Scores of an RBM whose visible units are Gaussian with a variance of 1, in float64."""

import numpy as np

from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.logistic import expit
from spillbit.rbm.model.model import Model


def _activations(model: Model, rows: Floats) -> Floats:
    return rows @ model.values("weights").T + model.values("hidden_bias")


def reconstruct(model: Model, rows: Floats) -> Floats:
    return expit(_activations(model, rows)) @ model.values("weights") + model.values("visible_bias")


def squared_error(model: Model, rows: Floats) -> Floats:
    return np.square(rows - reconstruct(model, rows)).sum(axis=1)


def minus_free_energy(model: Model, rows: Floats) -> Floats:
    distances = np.square(rows - model.values("visible_bias")).sum(axis=1)
    return np.logaddexp(0, _activations(model, rows)).sum(axis=1) - distances / 2
