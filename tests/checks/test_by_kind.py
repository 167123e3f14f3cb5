import random
import threading
from dataclasses import dataclass, make_dataclass
from itertools import count

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVR

import fsevo
from fsevo import checks, registry
from fsevo.core.protocols import KINDS

BUILT_IN_PLUGINS = [(kind, name) for kind in KINDS for name in registry.list_names(kind)]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN_PLUGINS)
def test_check_accepts_every_built_in_plugin(kind, name):
    checks.check(kind, name)


def make_plugin(frozen=True, **members):
    for name, member in members.items():
        if callable(member):
            member.__name__ = name
    return make_dataclass("Faulty", [], namespace=members, frozen=frozen)()


def make_filter(function, **members):
    return make_plugin(importances=lambda self, problem, rng: function(problem.X), **members)


def make_mutation(function):
    return make_plugin(mutate=lambda self, genome, space, rng: function(genome))


def make_selection(function):
    return make_plugin(select=lambda self, population, count, rng: function(population, count))


def reverse_in_place(array):
    array[:] = array[::-1].copy()
    return array


def select_positive(population, count):
    return [each for each in population * 2 if each.value > 0][:count]


def make_evaluator(adjust_score, accepts=lambda job: True):
    def prepare(self, job):
        score = fsevo.plugin("evaluator", "general").prepare(job)
        return lambda batch: [
            evaluation._replace(score=adjust_score(evaluation.score, batch))
            for evaluation in score(batch)
        ]

    return make_plugin(
        priority=0, releases_gil=False, accepts=lambda _, job: accepts(job), prepare=prepare
    )


@dataclass(frozen=True)
class TruncatingEncoding(registry.get_class("encoding", "index")):
    def decode(self, genome):
        return np.unique(genome)[:4]


@dataclass(frozen=True)
class ParentMutatingAlgorithm(registry.get_class("algorithm", "generational")):
    def ask(self, state, toolbox):
        return (
            [reverse_in_place(each.genome) for each in state] if state else toolbox.first_genomes(4)
        )


call_counter = count()
FAULTS = [
    ("filter", make_filter(lambda X: X.mean(axis=1)), r"wrong shape.*\(60,\).*20 columns"),
    ("filter", make_filter(lambda X: np.random.rand(20)), "global random generator"),  # noqa: NPY002
    ("filter", make_filter(lambda X: X[0] * random.random()), "global random generator"),
    ("filter", make_filter(lambda X: np.random.default_rng().random(20)), "not repeatable"),
    ("filter", make_filter(lambda X: X[next(call_counter)]), "not repeatable"),
    ("filter", make_filter(lambda X: reverse_in_place(X)[0]), "changed its argument `problem`"),
    ("filter", make_filter(lambda X: X[0], frozen=False), "not frozen"),
    ("filter", make_filter(lambda X: X[0], lock=threading.Lock()), "cannot be pickled"),
    (
        "filter",
        make_filter(lambda X: X[0], cut=lambda self, scores: scores > 0),
        "cut returned.*bool",
    ),
    ("filter", make_filter(lambda X: X[99]), r"raised IndexError.*test_by_kind.py, line \d+"),
    ("filter", make_plugin(), "importances"),
    ("filter", make_filter(lambda X: X[0], tasks=("ranking",)), "names no task"),
    ("mutation", make_mutation(reverse_in_place), "changed its parent `genome`"),
    ("mutation", make_mutation(lambda genome: genome[1:]), "wrong shape.*'bit'"),
    ("mutation", make_mutation(lambda genome: genome.tolist()), "not an array"),
    ("mutation", make_mutation(lambda genome: ~genome), r"decodes to.*genomes = \('bit',\)"),
    ("mutation", make_plugin(mutate=lambda *_: None, genomes=("tree",)), "No encoding has"),
    ("crossover", make_plugin(cross=lambda self, a, b, space, rng: [a]), "exactly 2"),
    (
        "crossover",
        make_plugin(cross=lambda self, a, b, space, rng: (a, reverse_in_place(b))),
        "its parent `b`",
    ),
    ("selection", make_selection(select_positive), "exactly `count`.*below zero"),
    ("selection", make_selection(lambda population, count: [0] * count), "members of"),
    ("initializer", make_plugin(genomes=lambda self, count, space, rng: []), "exactly 2"),
    ("encoding", TruncatingEncoding(), r"decode\(encode"),
    ("algorithm", ParentMutatingAlgorithm(), "changed a parent"),
    (
        "fitness",
        make_plugin(value=lambda self, evaluation, units, space: 1 - evaluation.score),
        "maximises",
    ),
    (
        "fitness",
        make_plugin(value=lambda self, evaluation, units, space: -evaluation.loss),
        "returned NaN",
    ),
    ("decision", make_plugin(decide=lambda self, searcher: searcher.run_search()), "fsevo.Choice"),
    ("classifier", make_plugin(build=lambda self, task: SVR()), "other task"),
    ("classifier", make_plugin(build=lambda self, task: SVR), "not an estimator"),
    ("evaluator", make_evaluator(lambda score, batch: score + len(batch) * 1e-9), "on its batch"),
    ("evaluator", make_evaluator(lambda score, batch: 1.0), "cross_val_score returns"),
    ("evaluator", make_evaluator(None, accepts=lambda job: False), "untested"),
    (
        "evaluator",
        make_evaluator(lambda score, batch: score + 1e-4),
        "decline a job that is `exact`",
    ),
]


@pytest.mark.parametrize(("kind", "faulty", "message"), FAULTS, ids=[case[2] for case in FAULTS])
def test_check_reports_each_contract_violation(kind, faulty, message):
    with pytest.raises(AssertionError, match=f"(?s){message}"):
        checks.check(kind, faulty)


def test_find_failures_returns_nothing_for_valid_plugins():
    assert checks.find_failures("filter", make_filter(lambda X: X[0])) == []
    assert checks.find_failures("mutation", make_mutation(lambda genome: genome[::-1])) == []
    assert (
        checks.find_failures(
            "evaluator", make_evaluator(lambda score, batch: score), estimator=Ridge()
        )
        == []
    )


def test_find_failures_allows_approximation_if_exact_jobs_are_declined():
    approximate = make_evaluator(
        lambda score, batch: score + 0.01, accepts=lambda job: not job.exact
    )
    assert checks.find_failures("evaluator", approximate) == []


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        (None, "classification"),
        (("regression", "classification"), "classification"),
        (("regression",), "regression"),
    ],
)
def test_check_uses_classification_unless_plugin_does_not_serve_it(tasks, expected):
    seen_tasks = set()

    def rank_columns(self, problem, rng):
        seen_tasks.add(problem.task)
        return problem.X[0]

    def copy_genome(self, genome, space, rng):
        seen_tasks.add(space.job.problem.task)
        return genome.copy()

    checks.check("filter", make_plugin(importances=rank_columns, tasks=tasks))
    checks.check("mutation", make_plugin(mutate=copy_genome, tasks=tasks, genomes=None))
    assert seen_tasks == {expected}


def test_check_builds_classifier_only_for_declared_tasks():
    checks.check("classifier", make_plugin(build=lambda self, task: SVR(), tasks=("regression",)))


def test_check_accepts_cut_that_returns_none():
    checks.check("filter", make_filter(lambda X: X[0], cut=lambda self, importances: None))


def test_find_failures_reports_each_invalid_field_default():
    @dataclass(frozen=True)
    class InvalidDefaults:
        rate: float = fsevo.field(1.5, "Out of range.", le=1)
        size: int = fsevo.field(2.5, "Of the wrong type.")
        limit: int | None = fsevo.field(None, "Valid.", ge=1)

        def importances(self, problem, rng):
            return problem.X[0]

    rate_failure, size_failure = checks.find_failures("filter", InvalidDefaults())
    assert rate_failure.startswith("The default rate=1.5 is invalid")
    assert size_failure.startswith("The default size=2.5 is invalid")


@pytest.fixture
def preprocess_kind(monkeypatch):
    monkeypatch.setitem(KINDS, "preprocess", fsevo.Preprocess)


def make_preprocess(build_transformer, get_required_columns=None):
    members = {"build": lambda self: build_transformer()}
    if get_required_columns:
        members["get_required_columns"] = lambda self, outputs, inputs: get_required_columns(
            outputs
        )
    return make_plugin(**members)


def make_function_preprocess(function, get_required_columns=None):
    return make_preprocess(lambda: FunctionTransformer(function), get_required_columns)


def build_scaler():
    return StandardScaler().set_output(transform="pandas")


def build_normalizer():
    return Normalizer().set_output(transform="pandas")


def double_in_place(frame):
    frame *= 2
    return frame


shared_scaler = build_scaler()
PREPROCESS_FAULTS = {
    "not a transformer": make_preprocess(Ridge),
    "a new transformer": make_preprocess(lambda: shared_scaler),
    "a fitted transformer": make_preprocess(lambda: build_scaler().fit(np.eye(2))),
    "Return a DataFrame": make_preprocess(StandardScaler),
    "changed the rows: it returned 59": make_function_preprocess(lambda X: X[1:]),
    "changed the rows: it returned 60": make_function_preprocess(lambda X: X[::-1]),
    "changed its argument `X_new`": make_function_preprocess(double_in_place),
    "not repeatable": make_function_preprocess(lambda X: X + np.random.default_rng().random()),
    "must return only `inputs`": make_preprocess(build_scaler, lambda outputs: ["unknown"]),
    r"outputs differ.*returned \['x0'\]": make_preprocess(build_normalizer, list),
    r"outputs differ.*returned \['x1'\]": make_preprocess(build_scaler, lambda outputs: ["x1"]),
}


@pytest.mark.parametrize("message", PREPROCESS_FAULTS)
def test_check_reports_each_preprocess_violation(message, preprocess_kind):
    with pytest.raises(AssertionError, match=message):
        checks.check("preprocess", PREPROCESS_FAULTS[message])


def test_check_accepts_column_wise_and_row_wise_preprocess(preprocess_kind):
    checks.check("preprocess", make_preprocess(build_scaler, list))
    checks.check("preprocess", make_preprocess(build_normalizer))
