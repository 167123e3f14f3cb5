import pickle
from functools import partial

import numpy as np
import pytest
from deap import tools
from sklearn import feature_selection
from sklearn.svm import SVC

import fsevo
from fsevo import checks
from fsevo.checks import samples

REQUIRED_FIELDS = {
    "cxBlend": {"alpha": 0.3},
    "cxSimulatedBinary": {"eta": 2},
    "cxSimulatedBinaryBounded": {"eta": 2},
    "mutGaussian": {"sigma": 2},
    "mutPolynomialBounded": {"eta": 2},
    "selDoubleTournament": {"fitness_size": 2, "parsimony_size": 1.4, "fitness_first": True},
    "selEpsilonLexicase": {"epsilon": 0.1},
}
UNSUPPORTED_GENOME_FIELDS = {
    **{name: {} for name in ("cxOrdered", "cxPartialyMatched", "cxESTwoPoint", "cxESTwoPoints")},
    "cxUniformPartialyMatched": {},
    "cxESBlend": {"alpha": 0.3},
    "mutESLogNormal": {"c": 1},
}
KIND_BY_PREFIX = {"sel": "selection", "cx": "crossover", "mut": "mutation"}
OPERATORS = [
    (kind, name)
    for prefix, kind in KIND_BY_PREFIX.items()
    for name, member in vars(tools).items()
    if name.startswith(prefix) and callable(member) and not isinstance(member, type)
]
PROBLEM = samples.make_problem()


def make_selector(**parameters):
    defaults = {"filter": "anova", "max_evaluations": 120, "max_features": 5, "random_state": 0}
    return fsevo.EvolutionarySelector(**defaults | parameters)


@pytest.mark.filterwarnings("ignore:tools.cxTwoPoints has been renamed")
@pytest.mark.parametrize(("kind", "name"), OPERATORS)
def test_deap_operator_passes_check_or_is_rejected(kind, name):
    operator = fsevo.plugin(
        kind, name, **(REQUIRED_FIELDS | UNSUPPORTED_GENOME_FIELDS).get(name, {})
    )
    assert pickle.loads(pickle.dumps(operator)) == operator
    if name in UNSUPPORTED_GENOME_FIELDS:
        with pytest.raises(fsevo.InputError, match="does not fit"):
            make_selector(**{kind: operator}).plan(PROBLEM.X, PROBLEM.y)
    else:
        checks.check(kind, operator)


def test_deap_crossover_preserves_all_genes():
    space = samples.make_space(fsevo.plugin("encoding", "index"))
    first, second = np.arange(8), np.arange(8, 16)
    cross = fsevo.plugin("crossover", "cxTwoPoint").cross
    children = cross(first, second, space, np.random.default_rng(0))
    assert sorted(np.concatenate(children)) == list(range(16))
    assert not np.array_equal(children[0], first)


@pytest.mark.parametrize("name", ["selRoulette", "selStochasticUniversalSampling"])
def test_proportional_selection_prefers_higher_negative_fitness(name):
    space = samples.make_space(fsevo.plugin("encoding", "index"))
    population = [
        samples.make_individual(np.arange(2), space, -loss) for loss in np.arange(1.0, 101)
    ]
    selected = fsevo.plugin("selection", name).select(population, 100, np.random.default_rng(0))
    assert np.mean([each.value for each in selected]) > -42


@pytest.mark.parametrize("algorithm", ["generational", "nsga2"])
def test_fit_succeeds_with_only_adapted_plugins(algorithm):
    fitted = make_selector(
        estimator="RidgeClassifier",
        algorithm=algorithm,
        filter=feature_selection.f_classif,
        selection="selTournamentDCD",
        crossover=tools.cxOnePoint,
        mutation=partial(tools.mutUniformInt, indpb=0.3),
        cv=3,
    ).fit(PROBLEM.X, PROBLEM.y)
    assert fitted.support_[:3].all()


@pytest.mark.parametrize("spec", ["chi2", "sklearn.feature_selection.chi2", feature_selection.chi2])
def test_score_function_adapter_returns_function_scores(spec):
    scores = fsevo.plugin("filter", spec).importances(PROBLEM, np.random.default_rng(0))
    np.testing.assert_array_equal(scores, feature_selection.chi2(PROBLEM.X, PROBLEM.y)[0])


@pytest.mark.parametrize("name", ["mutual_info_classif", "f_classif", "r_regression"])
def test_score_function_adapter_passes_check(name):
    checks.check("filter", name)


def test_r_regression_uses_absolute_correlation():
    fitted = make_selector(filter="r_regression").fit(PROBLEM.X, -PROBLEM.X[:, 4])
    assert fitted.importances_.argmax() == 4


@pytest.mark.parametrize("spec", ["SVC", "sklearn.svm.SVC", SVC, {"_target_": "sklearn.svm.SVC"}])
def test_estimator_class_adapter_builds_estimator_with_fields(spec):
    plugin = pickle.loads(pickle.dumps(fsevo.plugin("classifier", spec, C=3)))
    assert plugin.build("classification").get_params() == SVC(C=3).get_params()
    assert repr(plugin).endswith("SVC(C=3))")
    with pytest.raises(fsevo.InputError, match="'SVC' does not support regression"):
        make_selector(estimator=plugin, task="regression").plan(PROBLEM.X, PROBLEM.X[:, 0])


@pytest.mark.parametrize(
    ("kind", "spec", "tasks"),
    [
        ("classifier", "SVC", ("classification",)),
        ("classifier", "SVR", ("regression",)),
        ("filter", "chi2", ("classification",)),
        ("filter", "f_regression", ("classification", "regression")),
        ("selection", "selBest", None),
    ],
)
def test_adapter_declares_tasks(kind, spec, tasks):
    assert fsevo.plugin(kind, spec).tasks == tasks


def test_estimator_class_adapter_instantiates_nested_target():
    nested = {"_target_": "sklearn.svm.SVC", "C": 3}
    plugin = fsevo.plugin("classifier", "BaggingClassifier", estimator=nested)
    assert plugin.build("classification").estimator.C == 3


def test_adapter_repr_omits_memory_addresses():
    assert "0x" not in repr(fsevo.plugin("filter", lambda X, y, by: by(X), by=lambda X: X[0]))


@pytest.mark.parametrize(
    ("kind", "spec", "fields", "message"),
    [
        ("selection", "selTournament", {"size": 3}, "'size'.*tournsize"),
        ("mutation", "mutGaussian", {}, "missing.*'sigma'"),
        ("mutation", "cxOnePoint", {}, "no mutation named"),
        ("classifier", "sklearn.svm.SVM", {}, "Cannot import"),
        ("classifier", "sklearn.svm.SVC", {"c": 1}, "'c'.*C, kernel"),
        ("classifier", "pathlib.Path", {}, "no classifier named"),
        ("filter", "RFE", {}, "no filter named"),
    ],
)
def test_plugin_rejects_invalid_spec_or_fields(kind, spec, fields, message):
    with pytest.raises(fsevo.InputError, match=message):
        fsevo.plugin(kind, spec, **fields)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"filter": "chi2"}, PROBLEM.y, "negative"),
        ({"filter": "f_classif"}, PROBLEM.X[:, 0], "'f_classif' does not support regression"),
        ({"filter": "f_regression"}, np.arange(len(PROBLEM.y)) % 3, "3 classes.*f_classif"),
        ({"mutation": "mutFlipBit"}, PROBLEM.y, "does not fit"),
    ],
)
def test_fit_rejects_incompatible_adapted_plugin(parameters, y, message):
    with pytest.raises(fsevo.InputError, match=message):
        make_selector(**parameters).fit(PROBLEM.X - 1, y)
