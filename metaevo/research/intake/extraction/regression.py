"""Logistic regression, for the weights that are fitted once and shipped."""

import numpy as np
from scipy import optimize, sparse, special

from metaevo.research.intake.vectors import Matrix


def regression(features: "Matrix | sparse.csr_array", labels: Matrix, penalty: float) -> Matrix:
    """A row of weights for each column of `labels`."""
    kinds = labels.shape[1]

    def loss_and_gradient(flat: Matrix) -> tuple[float, Matrix]:
        columns = flat.reshape(kinds, -1)
        logs = special.log_softmax(features @ columns.T, axis=1)
        gradient = (np.exp(logs) - labels).T @ features + penalty * columns
        return float(penalty * (flat @ flat) / 2 - (labels * logs).sum()), gradient.ravel()

    best = optimize.minimize(loss_and_gradient, np.zeros(kinds * features.shape[1]), jac=True, method="L-BFGS-B")
    columns: Matrix = best.x.reshape(kinds, -1)
    return columns


def log_odds_weights(features: "Matrix | sparse.csr_array", answers: list[bool], penalty: float) -> list[float]:
    """For a question of yes or no."""
    no, yes = regression(features, np.eye(2, dtype=np.float32)[np.array(answers, dtype=int)], penalty)
    weights: list[float] = (yes - no).round(2).tolist()
    return weights
