"""Time each model's first call in a new process, with a cold and then a warm numba cache."""

import os
import subprocess
import sys
from argparse import Namespace
from tempfile import TemporaryDirectory

from experiments.common import print_table
from experiments.speed.models import MODELS
from experiments.speed.timing import format_duration, load_standardized, time_call
from fsevo import EvolutionarySelector, score_subsets

DEFAULT_MODEL = "the default model"
ONE_MODEL_PER_EVALUATOR = [
    "svc",
    "knn",
    "ridge",
    "kernel_ridge_rbf",
    "lda",
    "naive_bayes",
    "logistic",
]


def print_report(options: Namespace) -> None:
    names = [name for name in ONE_MODEL_PER_EVALUATOR if name in options.models]
    names.append(DEFAULT_MODEL)
    print_table(
        ["model", "first call ever", "first call of a later process"], map(_measure_model, names)
    )


def _measure_model(name: str) -> list[str]:
    command = [sys.executable, "-m", __name__, name]
    with TemporaryDirectory() as cache_directory:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache_directory}
        times = [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
    return [name, *map(format_duration, times)]


if __name__ == "__main__":
    X, y = load_standardized("breast_cancer")
    if sys.argv[1] == DEFAULT_MODEL:
        print(time_call(EvolutionarySelector(filter="none", max_evaluations=1).fit, X, y)[0])
    else:
        print(time_call(score_subsets, MODELS[sys.argv[1]], X, y, [[0, 1]])[0])
