"""The held-out score of a reference model on the columns that fsevo and other selectors choose.

python -m experiments.quality [classification|regression|ablation] [--splits 0] [--seeds 0 1 2]
"""

import argparse
import warnings
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments import common, peers
from experiments.ablations import make_ablations
from fsevo import EvolutionarySelector
from fsevo.assessment.uncertainty import compute_stability

SMALL_SETS = ["golub", "colon_alon", "srbct_khan", "tox171", "warpar10p", "sonar"]
REGRESSION_SETS = ["riboflavin", "tecator", "communities_crime"]


def select_by_fsevo(X, y, seed, **settings):
    return EvolutionarySelector(random_state=seed, **settings).fit(X, y).get_support(indices=True)


def make_ten_column_selector(**settings):
    return partial(select_by_fsevo, max_features=10, **settings)


def define_classification_table():
    return [*SMALL_SETS, "madelon", "mfeat"], {
        "all columns": peers.select_all_columns,
        "ANOVA": peers.select_by_anova,
        "mRMR": peers.select_by_mrmr,
        **({"abess": peers.select_by_abess} if find_spec("abess") else {}),
        "extra trees": peers.select_by_extra_trees,
        "SVM-RFE": peers.select_by_svm_rfe,
        "fsevo": make_ten_column_selector(),
        "fsevo, any size": select_by_fsevo,
    }


def define_regression_table():
    return REGRESSION_SETS, {
        "F test": peers.select_by_f_test,
        "LARS": peers.select_by_lars,
        "orthogonal matching pursuit": peers.select_by_matching_pursuit,
        "fsevo, given the judge": make_ten_column_selector(estimator=common.make_reference_ridge()),
        "fsevo": make_ten_column_selector(),
    }


def define_ablation_table():
    methods = {
        label: make_ten_column_selector(**settings) for label, settings in make_ablations().items()
    }
    return [*SMALL_SETS, "madelon:300"], methods


def run_fold(method, name, split, seed, fold):
    """Select on a fold's training rows. Return the columns, the test targets and predictions."""
    X, y = common.load_table(name)
    is_regression = name in REGRESSION_SETS
    splitter = (KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=split)
    train, test = list(splitter.split(X, y))[fold]
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X[train])
    X_train, X_test = scaler.transform(X[train]), scaler.transform(X[test])
    with warnings.catch_warnings(action="ignore"):
        columns = method(X_train, y[train], seed)
    model = common.make_reference_ridge() if is_regression else common.make_reference_svc()
    model.fit(X_train[:, columns], y[train])
    return columns, y[test], model.predict(X_test[:, columns])


def measure_dataset(method, name, splits, seeds):
    """Return the score, stability and subset size, averaged over `splits` and `seeds`."""
    repeats = list(product(splits, seeds))
    folds = Parallel(-1)(
        delayed(run_fold)(method, name, *repeat, fold) for repeat in repeats for fold in range(5)
    )
    measurements = []
    for start in range(0, len(folds), 5):
        subsets, targets, predictions = zip(*folds[start : start + 5], strict=True)
        if name in REGRESSION_SETS:
            score = r2_score(np.concatenate(targets), np.concatenate(predictions))
        else:
            score = np.mean(list(map(balanced_accuracy_score, targets, predictions, strict=True)))
        column_count = common.load_table(name)[0].shape[1]
        frequency = np.bincount(np.concatenate(subsets), minlength=column_count) / 5
        measurements.append([score, compute_stability(frequency, 5, column_count), frequency.sum()])
    return np.mean(measurements, axis=0)


def format_row(label, method, sets, splits, seeds):
    # Of the peers, only the extra trees depend on the seed.
    is_seeded = (
        method is peers.select_by_extra_trees or getattr(method, "__module__", "") != peers.__name__
    )
    measurements = [
        measure_dataset(method, name, splits, seeds if is_seeded else seeds[:1]) for name in sets
    ]
    scores, stability, size = np.transpose(measurements)
    format_score = (
        "{:.3f}".format if sets[0] in REGRESSION_SETS else lambda score: f"{100 * score:.1f}"
    )
    return [
        label,
        *map(format_score, scores),
        format_score(scores.mean()),
        f"{stability.mean():.2f}",
        f"{size.mean():.1f}",
    ]


def main():
    tables = {
        "classification": define_classification_table,
        "regression": define_regression_table,
        "ablation": define_ablation_table,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables, nargs="?", default="classification")
    parser.add_argument("--splits", type=int, nargs="+", default=[0], help="seeds of the folds")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the selectors")
    parser.add_argument("--only", nargs="+", help="the rows to run, by their labels")
    options = parser.parse_args()
    sets, methods = tables[options.table]()
    common.print_table(
        ["method", *sets, "mean", "stability", "columns"],
        (
            format_row(label, method, sets, options.splits, options.seeds)
            for label, method in methods.items()
            if not options.only or label in options.only
        ),
    )
    common.print_footer()


if __name__ == "__main__":
    main()
