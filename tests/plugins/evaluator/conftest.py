import numpy as np
import pytest
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

import fsevo


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def make_job():
    def build_job(estimator, X, y, cv, sample_weight=None, **settings):
        folds = cv if isinstance(cv, list) else list(cv.split(X, y))
        task = "classification" if is_classifier(estimator) else "regression"
        problem = fsevo.Problem(fsevo.Dataset(X, y, sample_weight=sample_weight, task=task), folds)
        return fsevo.Job(estimator, problem, **settings)

    return build_job


@pytest.fixture
def run_evaluator():
    def score_subsets(name, job, subsets):
        evaluator = fsevo.plugin("evaluator", name)
        assert evaluator.accepts(job)
        return evaluator.prepare(job)([np.asarray(subset) for subset in subsets])

    return score_subsets
