"""Time one `fit` of fsevo and of sklearn-genetic-opt, with their defaults, on the same rows."""

import json
import subprocess
import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from experiments.common import load_table, make_reference_svc, print_table
from experiments.speed.timing import format_duration, time_call
from fsevo import EvolutionarySelector

SETS = ["golub", "colon_alon"]
HEADER = ["set", "fsevo", "peer", "ratio", "held-out score"]


def print_report(options: Namespace) -> None:
    if options.peer_python is None:
        sys.exit("Give --peer-python: a Python that has sklearn-genetic-opt==0.14.0.")
    print_table(
        HEADER, (_measure_dataset(dataset_name, options) for dataset_name in options.sets or SETS)
    )
    print(f"\nMeans over {options.folds} of 5 folds. Pairs are fsevo's, then the peer's.")


def _measure_dataset(dataset_name: str, options: Namespace) -> list[str]:
    X, y = load_table(dataset_name)
    results = []
    for train, test in islice(
        StratifiedKFold(5, shuffle=True, random_state=0).split(X, y), options.folds
    ):
        X_scaled = StandardScaler().fit(X[train]).transform(X)
        selector = EvolutionarySelector(make_reference_svc(), max_features=10, random_state=0)
        selector.fit(X_scaled[train, :20], y[train])  # loads the kernels
        seconds = time_call(selector.fit, X_scaled[train], y[train])[0]
        fsevo_result = seconds, selector.get_support(indices=True)
        peer_result = _fit_peer(options.peer_python, X_scaled[train], y[train])
        for seconds, columns in (fsevo_result, peer_result):
            model = make_reference_svc().fit(X_scaled[np.ix_(train, columns)], y[train])
            score = balanced_accuracy_score(y[test], model.predict(X_scaled[np.ix_(test, columns)]))
            results.append([seconds, 100 * score])
    times, scores = np.reshape(results, (-1, 2, 2)).mean(axis=0).T
    ratio = times[1] / times[0]
    return [
        dataset_name,
        *map(format_duration, times),
        f"{ratio:.0f}x",
        "{:.1f}, {:.1f}".format(*scores),
    ]


def _fit_peer(python: str, X: np.ndarray, y: np.ndarray) -> tuple[float, list[int]]:
    with TemporaryDirectory() as directory:
        np.savez(Path(directory, "rows.npz"), X=X, y=y)
        script = Path(__file__).with_name("peer_fit.py")
        settings = make_reference_svc().get_params()
        svc_params = {name: settings[name] for name in ("C", "gamma", "class_weight")}
        output = subprocess.check_output(
            [python, "-I", script, Path(directory, "rows.npz"), json.dumps(svc_params)]
        )
    return json.loads(output)
