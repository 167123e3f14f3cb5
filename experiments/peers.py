"""Baseline selectors. Each takes standardised training rows and a seed; returns column indices."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.linear_model import Lars, OrthogonalMatchingPursuit
from sklearn.svm import LinearSVC

from fsevo import Dataset, Problem
from fsevo.assessment.linear_baselines import select_by_elastic_net

SUBSET_SIZE = 10


def _get_top_indices(scores):
    return np.argsort(-np.nan_to_num(scores), kind="stable")[:SUBSET_SIZE]


def select_all_columns(X, y, seed):
    return np.arange(X.shape[1])


def select_by_anova(X, y, seed):
    return _get_top_indices(f_classif(X, y)[0])


def select_by_mrmr(X, y, seed):
    """Greedily maximise the F statistic over the mean correlation with the selected columns."""
    relevance = np.nan_to_num(f_classif(X, y)[0])
    selected, redundancy = [relevance.argmax()], np.zeros(X.shape[1])
    while len(selected) < SUBSET_SIZE:
        redundancy += abs(X.T @ X[:, selected[-1]] / len(X)).clip(min=0.001)
        quotient = relevance / redundancy
        quotient[selected] = -np.inf
        selected.append(quotient.argmax())
    return np.array(selected)


def select_by_abess(X, y, seed):
    from abess import LogisticRegression, MultinomialRegression

    classes, class_indices = np.unique(y, return_inverse=True)
    model = LogisticRegression if len(classes) == 2 else MultinomialRegression
    nonconstant = np.flatnonzero(X.std(axis=0))
    weights = model(support_size=[SUBSET_SIZE]).fit(X[:, nonconstant], class_indices).coef_
    return nonconstant[_get_top_indices(abs(weights).reshape(len(nonconstant), -1).sum(axis=1))]


def select_by_elastic_net_path(X, y, seed, is_regression=False):
    """Return the first columns to enter the path of scikit-learn's elastic net, at l1_ratio=0.5."""
    columns = np.arange(X.shape[1])
    problem = Problem(Dataset(X, y, task="regression" if is_regression else "classification"))
    return select_by_elastic_net(problem, columns, SUBSET_SIZE)


def select_by_extra_trees(X, y, seed):
    return _get_top_indices(
        ExtraTreesClassifier(300, random_state=seed).fit(X, y).feature_importances_
    )


def select_by_svm_rfe(X, y, seed):
    rfe = RFE(LinearSVC(C=0.1, random_state=seed), n_features_to_select=SUBSET_SIZE, step=1)
    remaining = np.arange(X.shape[1])
    # RFE's own fractional step is relative to the initial column count, not the remaining one.
    while len(remaining) > SUBSET_SIZE:
        keep_count = max(SUBSET_SIZE, int(0.7 * len(remaining)))
        rfe.set_params(n_features_to_select=keep_count, step=len(remaining) - keep_count)
        remaining = remaining[rfe.fit(X[:, remaining], y).support_]
    return remaining


def select_by_f_test(X, y, seed):
    return _get_top_indices(f_regression(X, y)[0])


def select_by_matching_pursuit(X, y, seed):
    return np.flatnonzero(OrthogonalMatchingPursuit(n_nonzero_coefs=SUBSET_SIZE).fit(X, y).coef_)


def select_by_lars(X, y, seed):
    return np.array(Lars(n_nonzero_coefs=SUBSET_SIZE).fit(X, y).active_)
