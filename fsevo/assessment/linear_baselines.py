"""The linear baselines: a tuned ridge model on all columns, and selection by the elastic net."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path
from sklearn.pipeline import Pipeline, make_pipeline

from fsevo.core.evaluation import Job, balances_classes
from fsevo.core.folds import make_folds
from fsevo.core.numeric_encoder import NumericEncoder
from fsevo.core.problem import Problem
from fsevo.core.tables import Table, take
from fsevo.search.estimators import fit_estimator

_ELASTIC_NET_REFIT_ALPHA = 5.0
_L1_RATIO = 0.5
_PATH_RATIO, _PATH_STEPS = 0.95, 200  # the path ends at 3.5e-5 of its first penalty
_ALPHAS_PER_INPUT = np.geomspace(100, 1e-4, 7)
_TUNING_FOLDS, _MAX_TUNING_ROWS = 4, 2000  # folds stop once they have held out this many rows


class RowSpaceProjection(BaseEstimator):
    """Projects a wide table onto its row space, which leaves an L2-penalised model unchanged."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.basis_ = None
        if X.shape[1] > X.shape[0]:
            eigenvalues, eigenvectors = np.linalg.eigh(X @ X.T)
            if (is_nonzero := eigenvalues > 1e-10 * eigenvalues[-1]).any():
                self.basis_ = X.T @ (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X if self.basis_ is None else X @ self.basis_


def fit_tuned_ridge(job: Job) -> Pipeline:
    """Fit on all columns, with the penalty of the lowest cross-validated loss."""
    problem, encoder = job.problem, NumericEncoder(standardise=True)
    inputs = encoder.fit_transform(problem.table)
    alphas = _ALPHAS_PER_INPUT * inputs.shape[1]
    projection = RowSpaceProjection().fit(inputs)
    inputs, losses, tested_count = projection.transform(inputs), np.zeros(len(alphas)), 0
    for train, test in make_folds(_TUNING_FOLDS, problem.target, problem.groups, job.seed):
        if tested_count < _MAX_TUNING_ROWS:
            losses += _compute_path_losses(job, inputs, alphas, train, test)
            tested_count += len(test)
    model = _make_ridge_model(job, alphas[losses.argmin()])
    _fit_without_warnings(model, inputs, problem.labels, problem.sample_weight)
    return make_pipeline(encoder, projection, model)


def fit_elastic_net_refit(job: Job, columns: np.ndarray) -> Pipeline:
    """Fit the ridge model on the elastic net's `columns`."""
    model = make_pipeline(
        NumericEncoder(standardise=True), _make_ridge_model(job, _ELASTIC_NET_REFIT_ALPHA)
    )
    table = take(job.problem.table, columns=columns)
    return _fit_without_warnings(model, table, job.problem.labels, job.problem.sample_weight)


def select_by_elastic_net(problem: Problem, candidates: np.ndarray, subset_size: int) -> np.ndarray:
    """Return the first `subset_size` of `candidates` to enter the elastic net's path, in order.

    Classes are fitted as indicator columns, which share their nonzero coefficients.
    """
    encoder = NumericEncoder(standardise=True)
    inputs = encoder.fit_transform(take(problem.table, columns=candidates))
    text_columns = np.repeat(encoder.text_, list(map(len, encoder.categories_)))
    source_columns = np.concatenate(
        [np.delete(candidates, encoder.text_), candidates[text_columns]]
    )
    targets = problem.target.elastic_net_response
    weights = np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
    weights = weights / weights.mean()
    inputs, targets = (
        ((each - np.average(each, axis=0, weights=weights)).T * np.sqrt(weights)).T
        for each in (np.asfortranarray(inputs), targets)
    )
    gradients = np.linalg.norm((inputs.T @ targets).reshape(len(source_columns), -1), axis=1)
    alpha, coefficients = gradients.max() / problem.n_rows / _L1_RATIO, None
    entered: dict[int, None] = {}
    for _ in range(_PATH_STEPS):
        if len(entered) >= subset_size:
            break
        alpha *= _PATH_RATIO
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            coefficients = enet_path(
                inputs,
                targets,
                l1_ratio=_L1_RATIO,
                alphas=[alpha],
                coef_init=coefficients,
                precompute=False,
                copy_X=False,
            )[1][..., 0]
        norms = np.linalg.norm(coefficients.reshape(-1, len(source_columns)), axis=0)
        active = np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)]
        entered |= dict.fromkeys(source_columns[active].tolist())
    return np.array(list(entered)[:subset_size], dtype=np.intp)


def _compute_path_losses(
    job: Job, inputs: np.ndarray, alphas: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Return the (n_alphas,) summed losses on `test`; zeros if `train` lacks a stratum."""
    target, weights = job.problem.target, job.problem.sample_weight
    losses, is_balanced = np.zeros(len(alphas)), balances_classes(job.scoring)
    if len(np.unique(target.strata[train])) < len(np.unique(target.strata)):
        return losses
    model = _make_ridge_model(job, alphas[0])
    train_weights = None if weights is None else weights[train]
    for index, alpha in enumerate(alphas):
        model.set_params(alpha=alpha)
        _fit_without_warnings(model, inputs[train], target.values[train], train_weights)
        losses[index] = target.compute_linear_model_loss(model, inputs, test, weights, is_balanced)
    return losses


def _make_ridge_model(job: Job, alpha: float) -> Any:
    return job.problem.target.make_linear_model(alpha, balances_classes(job.scoring))


def _fit_without_warnings(
    model: Any, table: Table, y: np.ndarray, weights: np.ndarray | None
) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return fit_estimator(model, table, y, weights)
