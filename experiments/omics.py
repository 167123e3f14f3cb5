"""Held-out performance on public omics tables, against the usual selectors for them.

python -m experiments.omics [classification|estimators|regression|ablation] [--seeds 1 2 3]

Each method gets a fold's raw training rows, and predicts its test rows with its own model.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from experiments import common, peers
from experiments.ablations import make_ablations
from fsevo import EvolutionarySelector
from fsevo.assessment.uncertainty import compute_stability

FOLD_COUNT = 5
CLASSIFICATION_SETS = {
    "gravier": "field/classification_breast_gravier",
    "TCGA": "field/classification_breast_tcga_multiomics",
    "COVID": "field/classification_covid_proteomics",
    "COVID day 0": "field/classification_covid_validation_day0",
    "Crohn": "field/classification_crohn_microbiome_gevers",
    "gastric": "field/classification_gastric_metabolomics",
    "lymphoma": "field/classification_lymphoma_shipp",
    "cfRNA": "field/classification_preeclampsia_cfrna",
}
REGRESSION_SETS = {
    "eye": "field/regression_eyedata",
    "liver": "field/regression_liver_toxicity",
    "labor": "field/regression_onset_of_labor",
    "riboflavin": "riboflavin",
}


def make_logistic(alpha=5):
    return LogisticRegression(alpha=alpha, class_weight="balanced", max_iter=1000)


def standardize_features(X, new_X):
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X)
    return scaler.transform(X), scaler.transform(new_X)


# A method returns the selected columns, a fitted model, and that model's table for the new rows.


def fit_peer(select, model, X, y, groups, new_X, seed):
    X, new_X = standardize_features(X, new_X)
    columns = select(X, y, seed)
    return columns, clone(model).fit(X[:, columns], y), new_X[:, columns]


def fit_all_columns(X, y, groups, new_X, seed, is_weighted=False):
    X, new_X = standardize_features(X, new_X)
    scales = np.ones(X.shape[1])
    if is_weighted:
        indicators = StandardScaler().fit_transform(y[:, None] == np.unique(y))
        scales = ((indicators.T @ X) ** 2).sum(axis=0)
        scales /= np.sqrt(np.mean(scales**2))
    model = make_logistic(X.shape[1] / 10).fit(X * scales, y)
    return np.arange(X.shape[1]), model, new_X * scales


def fit_fsevo(X, y, groups, new_X, seed, **settings):
    if "estimator" in settings:  # it gets the same inputs as a peer's model
        X, new_X = standardize_features(X, new_X)
    selector = EvolutionarySelector(random_state=seed, **settings).fit(X, y, groups)
    return selector.get_support(indices=True), selector.estimator_, selector.transform(new_X)


def list_classification_methods():
    return {
        "ANOVA's top 10": partial(fit_peer, peers.select_by_anova, make_logistic()),
        "elastic net, 10 columns": partial(
            fit_peer, peers.select_by_elastic_net_path, make_logistic()
        ),
        "all columns, ridge": fit_all_columns,
        "all columns, scaled by squared correlation": partial(fit_all_columns, is_weighted=True),
        "fsevo, 10 columns": partial(fit_fsevo, max_features=10),
        "fsevo, any size": fit_fsevo,
    }


def list_estimator_methods():
    methods = {}
    for name, model in {"logistic": make_logistic(), "SVC": common.make_reference_svc()}.items():
        methods[f"{name}: ANOVA's top 10"] = partial(fit_peer, peers.select_by_anova, model)
        methods[f"{name}: elastic net"] = partial(fit_peer, peers.select_by_elastic_net_path, model)
        methods[f"{name}: fsevo"] = partial(fit_fsevo, estimator=model, max_features=10)
    return methods


def list_regression_methods():
    return {
        "F test's top 10": partial(fit_peer, peers.select_by_f_test, Ridge(5)),
        "elastic net, 10 columns": partial(
            fit_peer, partial(peers.select_by_elastic_net_path, is_regression=True), Ridge(5)
        ),
        "fsevo, 10 columns": partial(fit_fsevo, task="regression", max_features=10),
    }


def list_ablation_methods():
    return {
        label: partial(fit_fsevo, max_features=10, **settings)
        for label, settings in make_ablations().items()
    }


def compute_classification_metrics(model, table, y):
    """Return the one-vs-rest AUC, balanced accuracy and class-balanced log loss."""
    loss, labels = np.nan, model.classes_
    if hasattr(model, "predict_proba"):
        outputs, weights = model.predict_proba(table), compute_sample_weight("balanced", y)
        loss = log_loss(y, outputs, sample_weight=weights, labels=labels)
    else:
        outputs = model.decision_function(table)
        outputs = np.column_stack([-outputs, outputs]) if outputs.ndim == 1 else outputs
    auc = roc_auc_score(y[:, None] == labels, outputs)
    return 100 * auc, 100 * balanced_accuracy_score(y, model.predict(table)), loss


def measure_dataset(method, path, seed):
    """Return the metrics, then the stability and the mean size, for one split seed."""
    X, y, groups = common.load_grouped_table(path)
    is_regression = path in REGRESSION_SETS.values()
    splitters = (KFold, GroupKFold) if is_regression else (StratifiedKFold, StratifiedGroupKFold)
    splitter = splitters[groups is not None](FOLD_COUNT, shuffle=True, random_state=seed)
    frequency, scores, predictions = np.zeros(X.shape[1]), [], np.empty(len(y))
    for train, test in splitter.split(X, y, groups):
        train_groups = None if groups is None else groups[train]
        with warnings.catch_warnings(action="ignore"):
            columns, model, table = method(X[train], y[train], train_groups, X[test], seed)
        frequency[columns] += 1 / FOLD_COUNT
        if is_regression:
            predictions[test] = model.predict(table)
        else:
            scores.append(compute_classification_metrics(model, table, y[test]))
    metrics = [r2_score(y, predictions)] if is_regression else np.mean(scores, axis=0)
    return [
        *metrics,
        compute_stability(frequency.round(9), FOLD_COUNT, X.shape[1]),
        frequency.sum(),
    ]


def format_row(label, method, sets, seeds):
    jobs = (
        delayed(measure_dataset)(method, path, seed) for path, seed in product(sets.values(), seeds)
    )
    by_dataset = np.reshape(Parallel(-1)(jobs), (len(sets), len(seeds), -1)).mean(axis=1)
    formats = (
        [".3f", ".2f", ".1f"] if sets is REGRESSION_SETS else [".1f", ".1f", ".3f", ".2f", ".1f"]
    )
    means = [format(*each) for each in zip(by_dataset.mean(axis=0), formats, strict=True)]
    scores = [format(score, formats[0]) for score in by_dataset[:, 0]]
    return [label, *scores, *(mean.replace("nan", "") for mean in means)]


def main():
    tables = {
        "classification": list_classification_methods,
        "estimators": list_estimator_methods,
        "regression": list_regression_methods,
        "ablation": list_ablation_methods,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables, nargs="?", default="classification")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the folds")
    parser.add_argument("--only", nargs="+", help="the rows to run, by their labels")
    options = parser.parse_args()
    sets, metrics = CLASSIFICATION_SETS, ["mean AUC", "balanced accuracy", "log loss"]
    if options.table == "regression":
        sets, metrics = REGRESSION_SETS, ["mean R²"]
    common.print_table(
        ["method", *sets, *metrics, "stability", "columns"],
        (
            format_row(label, method, sets, options.seeds)
            for label, method in tables[options.table]().items()
            if not options.only or label in options.only
        ),
    )
    common.print_footer()


if __name__ == "__main__":
    main()
