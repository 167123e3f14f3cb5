"""Time the filters, algorithms and interfaces, `n_jobs=2`, the search overhead and the startup."""

import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsevo
from experiments.common import make_reference_svc
from experiments.speed.timing import (
    Comparison,
    describe_dataset,
    load_standardized,
    time_call,
    time_interleaved,
)
from fsevo import EvolutionarySelector, cli, registry

SMALL_SET, WIDE_SET, TALL_SET = "sonar", "tox171", "madelon"
MAX_EVALUATIONS = 500
SAMPLED_COLUMN_COUNT = 50
FSEVO_EXECUTABLE = Path(sys.executable).with_name("fsevo")


def time_filters(options: Namespace) -> Iterator[Comparison]:
    for dataset_name in (SMALL_SET, WIDE_SET, TALL_SET):
        X, y = load_standardized(dataset_name)
        extra_trees_seconds = time_call(ExtraTreesClassifier(100, random_state=0).fit, X, y)[0]
        seconds_per_column = (
            time_call(mutual_info_classif, X[:, :SAMPLED_COLUMN_COUNT], y)[0] / SAMPLED_COLUMN_COUNT
        )
        baselines = {
            "anova": (time_call(f_classif, X, y)[0], "against f_classif"),
            "mutual_info": (seconds_per_column * X.shape[1], "against mutual_info_classif"),
        }
        for name in sorted(set(registry.list_names("filter")) - {"none"}):
            compute_importances = fsevo.plugin("filter", name).importances
            if dataset_name == SMALL_SET:  # import and compile first
                compute_importances(_make_problem(dataset_name), np.random.default_rng(0))
            problem, rng = _make_problem(dataset_name), np.random.default_rng(0)
            seconds = time_call(compute_importances, problem, rng)[0]
            baseline = baselines.get(name, (extra_trees_seconds, "against 100 extra trees"))
            yield Comparison(f"filter {name}, {describe_dataset(dataset_name)}", seconds, *baseline)


def time_algorithms(options: Namespace) -> Iterator[Comparison]:
    for dataset_name in (SMALL_SET, WIDE_SET):
        baseline = _time_cross_val_score(dataset_name)
        for algorithm in registry.list_names("algorithm"):
            for encoding in registry.list_names("encoding"):
                selector = _make_selector(algorithm=algorithm, encoding=encoding, filter="anova")
                seconds = (
                    time_call(selector.fit, *load_standardized(dataset_name))[0]
                    / selector.n_evaluations_
                )
                case = f"{algorithm} with {encoding}, {describe_dataset(dataset_name)}"
                yield Comparison(case, seconds, baseline, "an evaluation, against cross_val_score")


def time_interfaces(options: Namespace) -> Iterator[Comparison]:
    for dataset_name in (SMALL_SET, WIDE_SET):
        X, y = load_standardized(dataset_name)
        baseline = _time_cross_val_score(dataset_name) * MAX_EVALUATIONS
        pipeline = make_pipeline(StandardScaler(), _make_selector(), make_reference_svc())
        frame = pd.DataFrame(X).add_prefix("column_")
        with TemporaryDirectory() as directory:
            command = [FSEVO_EXECUTABLE, f"data={dataset_name}", f"hydra.run.dir={directory}"]
            command += ["assess=none", "classifier=svm", "max_features=10", "patience=null"]
            command += [f"max_evaluations={MAX_EVALUATIONS}"]
            times = {
                "fit": (time_call(_make_selector().fit, X, y)[0], 1),
                "Pipeline with a DataFrame": (time_call(pipeline.fit, frame, y)[0], 1),
                "assess": (time_call(fsevo.assess, _make_selector(), X, y)[0], 5),
                "command line, from start to report": (time_command(command), 1),
            }
        for name, (seconds, search_count) in times.items():
            note = f"against {search_count * MAX_EVALUATIONS} calls of cross_val_score"
            yield Comparison(
                f"{name}, {describe_dataset(dataset_name)}", seconds, baseline * search_count, note
            )


def time_parallel_speedup(options: Namespace) -> Iterator[Comparison]:
    forest = RandomForestClassifier(30, random_state=0)
    cases = [
        ("SVC", make_reference_svc(), "anova", TALL_SET, 100),
        ("forest", forest, "anova", SMALL_SET, 100),
        ("default recipe", None, "auto", TALL_SET, 2000),
    ]
    for name, model, filter, dataset_name, budget in cases:
        selector = _make_selector(estimator=model, filter=filter, max_evaluations=10)
        selector.fit(*load_standardized(dataset_name))
        selector.set_params(max_evaluations=budget)
        selectors = (clone(selector).set_params(n_jobs=n) for n in (1, 2))
        serial_seconds, parallel_seconds = time_interleaved(
            *(partial(each.fit, *load_standardized(dataset_name)) for each in selectors),
            round_count=3,
        )
        case = f"n_jobs=2, {name}, {describe_dataset(dataset_name)}"
        yield Comparison(case, parallel_seconds, serial_seconds, "against n_jobs=1")


def time_search_overhead(options: Namespace) -> Iterator[Comparison]:
    batch_seconds: list[float] = []

    @fsevo.register("evaluator", "timed")
    @dataclass(frozen=True)
    class TimedEvaluator(registry.get_class("evaluator", "svc")):
        """The SVC evaluator, which also records each batch's duration."""

        priority = -1

        def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
            score_batch = super().prepare(job)

            def score_and_time(subsets: Sequence[fsevo.Subset]) -> list[fsevo.Evaluation]:
                seconds, evaluations = time_call(score_batch, subsets)
                batch_seconds.append(seconds)
                return evaluations

            return score_and_time

    _time_cross_val_score(SMALL_SET)
    with TemporaryDirectory() as directory:
        overrides = ["experiment=gasvm", "data=golub", "evaluator=timed", "assess=none"]
        with redirect_stdout(sys.stderr):
            if cli.main([*overrides, "verbose=0", f"hydra.run.dir={directory}"]):
                sys.exit("experiment=gasvm failed.")
        search_seconds = json.loads(Path(directory, "result.json").read_text())["search_seconds"]
    note = f"against the whole search: {1 - sum(batch_seconds) / search_seconds:.0%} of it"
    yield Comparison(
        "bookkeeping in experiment=gasvm", search_seconds - sum(batch_seconds), search_seconds, note
    )


def time_startup(options: Namespace) -> Iterator[Comparison]:
    baseline = min(time_command([sys.executable, "-c", "import sklearn"]) for _ in range(3))
    for argument in ("--help", "list"):
        seconds = min(time_command([FSEVO_EXECUTABLE, argument]) for _ in range(3))
        yield Comparison(f"fsevo {argument}", seconds, baseline, "against importing scikit-learn")


def time_command(command: Sequence[Any]) -> float:
    return time_call(subprocess.run, command, check=True, capture_output=True)[0]


def _make_problem(dataset_name: str) -> fsevo.Problem:
    """Return a new problem. Filters cache their results on it, so timings can't share one."""
    return EvolutionarySelector().plan(*load_standardized(dataset_name)).job.problem


def _make_selector(**params: Any) -> EvolutionarySelector:
    selector = EvolutionarySelector(
        make_reference_svc(),
        max_features=10,
        max_evaluations=MAX_EVALUATIONS,
        patience=None,
        random_state=0,
    )
    return selector.set_params(**params)


def _time_cross_val_score(dataset_name: str) -> float:
    """Return the seconds for a 10-column subset. It also warms up the SVC kernels."""
    X, y = load_standardized(dataset_name)
    _make_selector(max_evaluations=10).fit(X[:, :20], y)
    tables = np.split(X[:, :50], 5, axis=1)
    return float(
        np.mean([time_call(cross_val_score, make_reference_svc(), table, y)[0] for table in tables])
    )
