from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score, log_loss, make_scorer, mean_poisson_deviance
from sklearn.model_selection import GroupKFold, KFold

import fsevo
from fsevo import EvolutionarySelector, InputError, Target, assess
from fsevo.core.target import TARGET_TYPES, make_target

SEARCH_PLUGINS = {"filter": "anova"}


class CountTarget(Target):
    """A third task: non-negative integers, with Poisson regression as the linear baseline."""

    task = "counts"
    default_metric = "neg_mean_poisson_deviance"

    @classmethod
    def encode(cls, labels):
        return cls(labels.astype(float))

    def validate(self):
        if (self.values < 0).any():
            raise InputError("Counts must not be negative.")

    @property
    def response(self):
        return np.log1p(self.values)[:, None]

    def make_splitter(self, fold_count, has_groups, seed):
        return (GroupKFold if has_groups else KFold)(fold_count, shuffle=True, random_state=seed)

    def requires_pooling(self, folds):
        return False

    def compute_loss_weights(self, weights, is_balanced):
        return weights / weights.sum()

    def compute_losses(self, margins, loss_weights):
        return margins**2 @ loss_weights

    def compute_log_likelihood(self, loss):
        return -loss

    def make_linear_model(self, alpha, is_balanced):
        return PoissonRegressor(alpha=alpha / len(self))


@dataclass(frozen=True)
class PoissonModel:
    tasks: ClassVar = ("counts",)

    def build(self, task):
        return PoissonRegressor(alpha=0.01)


def declare_counts(kind, name):
    """Return a built-in plugin as an instance of a subclass that declares the task."""
    base = type(fsevo.plugin(kind, name))
    return dataclass(frozen=True)(type(base.__name__, (base,), {"tasks": ("counts",)}))()


@pytest.fixture
def count_selector(monkeypatch):
    monkeypatch.setitem(TARGET_TYPES, "counts", CountTarget)
    plugins = {kind: declare_counts(kind, name) for kind, name in SEARCH_PLUGINS.items()}
    settings = {"max_features": 2, "max_evaluations": 10, "cv": 3, "random_state": 0}
    return EvolutionarySelector(
        PoissonModel(), task="counts", fitness="score", **plugins, **settings
    )


@pytest.fixture
def count_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 6))
    return X, rng.poisson(np.exp(1 + 0.6 * X[:, 1] - 0.6 * X[:, 4]))


def test_fit_supports_task_added_as_one_subclass(count_selector, count_data):
    count_selector.fit(*count_data)
    assert (count_selector.task_, count_selector.metric_) == ("counts", CountTarget.default_metric)
    assert count_selector.get_support(indices=True).tolist() == [1, 4]
    with pytest.raises(InputError, match="Counts must not be negative"):
        count_selector.fit(count_data[0], -count_data[1])


def test_assess_supports_task_added_as_one_subclass(count_selector, count_data):
    assessment = assess(count_selector, *count_data, cv=3)
    expected = [
        -mean_poisson_deviance(fold.actual, fold.predicted)
        for _, fold in assessment.predictions.groupby("fold")
    ]
    assert assessment.fold_scores == pytest.approx(expected)
    assert assessment.subsets == [[1, 4]] * 3
    assert assessment.beats_chance
    # A ridge model would predict negative counts, which the metric rejects.
    assert assessment.baselines["linear"] > assessment.baselines["chance"]
    assert "Held-out mean poisson deviance" in assessment.summary()


def test_assess_supports_added_task_with_test_rows(count_selector, count_data):
    X, y = count_data
    count_selector.set_params(scoring=make_scorer(d2_tweedie_score, power=1))
    assessment = assess(count_selector, X[:100], y[:100], test=(X[100:], y[100:]), cv=None)
    assert 0 < assessment.interval[0] < assessment.score < assessment.interval[1] <= 1


@pytest.mark.parametrize("run", [EvolutionarySelector.fit, assess])
def test_plugin_without_added_task_is_rejected_before_any_work(
    run, count_selector, count_data, monkeypatch
):
    calls = []

    @dataclass(frozen=True)
    class UndeclaredFilter:
        def importances(self, problem, rng):
            calls.append("importances")

    monkeypatch.setattr(PoissonRegressor, "fit", lambda *args: calls.append("fit"))
    with pytest.raises(InputError, match="filter 'UndeclaredFilter' does not support counts"):
        run(count_selector.set_params(filter=UndeclaredFilter()), *count_data)
    assert calls == []


def test_take_keeps_class_indices():
    target = make_target(np.array(list("cabc")), "classification").take(np.array([0, 2]))
    assert (target.values.tolist(), target.labels.tolist()) == ([2, 1], ["c", "b"])
    assert target.response.tolist() == [[0, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("task", "labels", "message"),
    [
        ("classification", ["a", "a"], "only one class"),
        ("classification", [0.5, 0.5, 1, 1], "continuous"),
        ("classification", ["a", "a", "b"], "single row.*'b'"),
        ("regression", ["a", "b"], "numeric target"),
        ("regression", [2, 2], "2 in every row"),
    ],
)
def test_validate_rejects_unlearnable_target(task, labels, message):
    with pytest.raises(InputError, match=message):
        make_target(np.array(labels), task).validate()


@pytest.mark.parametrize(("task", "expected"), [("classification", [1, 4]), ("regression", [])])
def test_find_singleton_rows_lists_only_single_row_classes(task, expected):
    assert make_target(np.array([0, 1, 0, 0, 2]), task).find_singleton_rows().tolist() == expected


def test_compare_test_target_lists_unknown_and_absent_classes():
    train, test = (make_target(np.array(list(text)), "classification") for text in ("ab", "bc"))
    assert [note.split(": ")[-1] for note in train.compare_test_target(test)] == ["'c'.", "'a'."]
    assert train.compare_test_target(train) == []


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_compute_autocorrelation_detects_runs_but_ignores_sorting(task):
    labels = np.arange(200) // 20 % 2
    shuffled = np.random.default_rng(0).permutation(labels)
    assert make_target(labels, task).compute_autocorrelation() > 0.85
    assert abs(make_target(shuffled, task).compute_autocorrelation()) < 0.2
    assert make_target(np.sort(labels), task).compute_autocorrelation() == 0


def test_compute_association_p_value_matches_scipy():
    labels, mask = np.repeat([0, 1], 20), np.arange(40) < 15
    expected = {
        "classification": stats.chi2_contingency([[5, 20], [15, 0]]).pvalue,
        "regression": stats.mannwhitneyu(labels[mask], labels[~mask]).pvalue,
    }
    for task, p_value in expected.items():
        assert make_target(labels, task).compute_association_p_value(mask) == pytest.approx(p_value)


def test_make_chance_models_omits_constants_if_fold_lacks_class():
    target = make_target(np.array([0, 0, 1, 1]), "classification")
    assert len(target.make_chance_models([np.arange(4)])) == 3
    assert len(target.make_chance_models([np.arange(4), np.arange(2)])) == 1


def test_compute_linear_model_loss_matches_weighted_log_loss():
    rng, rows = np.random.default_rng(0), np.arange(10, 30)
    inputs, weights = rng.normal(size=(30, 2)), rng.exponential(size=30)
    target = make_target(np.arange(30) % 3, "classification")
    model = target.make_linear_model(1.0, is_balanced=False).fit(inputs, target.values)
    probabilities = model.predict_proba(inputs[rows])
    expected = log_loss(rows % 3, probabilities, sample_weight=weights[rows], normalize=False)
    actual = target.compute_linear_model_loss(model, inputs, rows, weights, is_balanced=False)
    assert actual == pytest.approx(expected)
