import numpy as np
import pytest

import fsevo
from fsevo.core.protocols import list_required_members
from fsevo.search import config


class MinimalFilter:
    def importances(self, problem, rng):
        return np.ones(problem.n_columns)


class ClassificationFilter(MinimalFilter):
    tasks = ("classification",)

    def cut(self, importances):
        return np.arange(2)


def test_with_defaults_prefers_the_plugins_own_members():
    minimal, full = (
        fsevo.with_defaults(fsevo.Filter, cls()) for cls in (MinimalFilter, ClassificationFilter)
    )
    assert (minimal.tasks, minimal.cut([])) == (("classification", "regression"), None)
    assert (full.tasks, full.cut([]).tolist()) == (("classification",), [0, 1])


def test_list_required_members_omits_optional_ones():
    expected = ["priority", "releases_gil", "accepts", "prepare"]
    assert list_required_members(fsevo.Evaluator) == expected
    assert list_required_members(fsevo.Algorithm) == ["ask", "tell"]


def test_plan_rejects_a_plugin_that_lacks_the_task():
    X = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(fsevo.InputError, match=r"does not support regression\. These do: .*anova"):
        fsevo.EvolutionarySelector(filter=ClassificationFilter()).plan(X, X[:, 0])


def test_fit_validates_its_configuration_once(monkeypatch):
    X, calls, original = np.random.default_rng(0).normal(size=(40, 4)), [], config.build_constraints
    monkeypatch.setattr(config, "build_constraints", lambda *a: calls.append(a) or original(*a))
    fsevo.EvolutionarySelector(max_evaluations=20).fit(X, X[:, 0])
    assert len(calls) == 1


def test_compute_once_caches_for_one_problem():
    problem = fsevo.Problem(fsevo.Dataset(np.eye(4), np.arange(4.0), task="regression"))

    def copy_target(each):
        return each.y.copy()

    assert problem.compute_once(copy_target) is problem.compute_once(copy_target)
    assert problem.take_rows(np.array([3])).compute_once(copy_target).tolist() == [3]
