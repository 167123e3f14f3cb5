"""Time `score_subsets` against a loop of `cross_val_score`, on the same subsets."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from experiments.speed.timing import (
    Comparison,
    describe_dataset,
    load_standardized,
    time_call,
    time_interleaved,
)
from fsevo import score_subsets

SUBSET_COUNT = 200
SETS = ["golub_train", "srbct_khan", "warpar10p", "breast_cancer", "mfeat"]
MODELS = {
    "svc": SVC(),
    "knn": KNeighborsClassifier(),
    "knn_regressor": KNeighborsRegressor(),
    "ridge": Ridge(),
    "ridge_classifier": RidgeClassifier(),
    "linear_regression": LinearRegression(),
    "kernel_ridge_linear": KernelRidge(),
    "kernel_ridge_rbf": KernelRidge(kernel="rbf"),
    "lda": LinearDiscriminantAnalysis(),
    "naive_bayes": GaussianNB(),
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
}


def time_models(options: Namespace) -> Iterator[Comparison]:
    for name in options.models:
        for dataset_name in options.sets or SETS:
            yield _time_model(name, MODELS[name], dataset_name, options.seconds)
            if name != "tree":
                pipeline = make_pipeline(StandardScaler(), MODELS[name])
                yield _time_model(f"scaler + {name}", pipeline, dataset_name, options.seconds)


def _time_model(name: str, model: Any, dataset_name: str, seconds: float) -> Comparison:
    X, y = load_standardized(dataset_name)
    rng = np.random.default_rng(0)
    sizes = np.sort(rng.integers(10, min(50, X.shape[1]), SUBSET_COUNT, endpoint=True))
    subsets = [np.sort(rng.choice(X.shape[1], size, replace=False)) for size in sizes]
    splitter = StratifiedKFold(5, shuffle=True, random_state=0)
    if dataset_name == "golub_train":
        splitter = LeaveOneOut()
    scoring = "accuracy" if is_classifier(model) else "neg_mean_squared_error"
    cv_options = {"cv": list(splitter.split(X, y)), "scoring": scoring}

    def score_with_fsevo(indices: np.ndarray) -> np.ndarray:
        return score_subsets(model, X, y, [subsets[index] for index in indices], **cv_options)

    def score_with_sklearn(indices: np.ndarray) -> list[float]:
        return [
            cross_val_score(model, X[:, subsets[index]], y, **cv_options).mean()
            for index in indices
        ]

    def sample_within_budget(
        score: Callable[[np.ndarray], Any], budget_seconds: float, probe_count: int
    ) -> np.ndarray:
        probe_indices = _space_indices_evenly(probe_count)
        return _space_indices_evenly(
            max(budget_seconds * len(probe_indices) / time_call(score, probe_indices)[0], 3)
        )

    score_with_fsevo(np.array([0, SUBSET_COUNT - 1]))  # loads the kernels
    fsevo_sample = sample_within_budget(score_with_fsevo, 2 * seconds, 6)
    sklearn_sample = sample_within_budget(score_with_sklearn, seconds, 1)
    fsevo_seconds, sklearn_seconds = time_interleaved(
        lambda: score_with_fsevo(fsevo_sample), lambda: score_with_sklearn(sklearn_sample)
    )
    expected = score_with_sklearn(sklearn_sample)
    max_error = np.max(
        abs(score_with_fsevo(sklearn_sample) - expected) / np.maximum(np.abs(expected), 1)
    )
    agreement = "same scores" if max_error < 1e-9 else f"scores within {max_error:.0e}"
    note = f"{len(fsevo_sample)} and {len(sklearn_sample)} subsets; {agreement}"
    case = f"{name}, {describe_dataset(dataset_name)}"
    return Comparison(
        case, fsevo_seconds / len(fsevo_sample), sklearn_seconds / len(sklearn_sample), note
    )


def _space_indices_evenly(count: float) -> np.ndarray:
    """Return `count` subset indices, evenly spaced over the subset sizes."""
    count = int(np.clip(count, 1, SUBSET_COUNT))
    return ((np.arange(count) + 0.5) * SUBSET_COUNT / count).astype(int)
