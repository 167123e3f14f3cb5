import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import fsevo
from fsevo.core.loss import compute_log_losses, compute_pairwise_margins
from fsevo.metrics.batch_scoring import PredictionScorer

MULTICLASS_METRICS = [
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "f1_micro",
    "f1_weighted",
    "matthews_corrcoef",
]
CASES = [
    *((name, labels, 12) for name in MULTICLASS_METRICS for labels in [(0, 1), ("a", "b", "c")]),
    *(("f1", labels, 12) for labels in [(0, 1), (1, 2), ("no", "yes")]),
    ("roc_auc", (1, 2), 2),
    ("roc_auc_ovr", (0, 1, 2), 2),
    ("neg_log_loss", (0, 1), 2),
    ("neg_log_loss", (0, 1, 2), 2),
    *(
        (name, None, 3)
        for name in [
            "r2",
            "neg_mean_squared_error",
            "neg_mean_absolute_error",
            "neg_root_mean_squared_error",
        ]
    ),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("scoring", "labels", "n_folds"), CASES)
def test_vectorised_metrics_match_scikit_learn(
    scoring, labels, n_folds, is_weighted, make_job, monkeypatch
):
    monkeypatch.delattr(PredictionScorer, "_score_by_replay")
    rng = np.random.default_rng(0)
    y = rng.normal(size=40) if labels is None else rng.choice(labels, 40)
    weights = rng.uniform(0.1, 3, 40) if is_weighted else None
    model = DummyRegressor() if labels is None else DummyClassifier()
    job = make_job(model, np.zeros((40, 1)), y, KFold(n_folds), weights, scoring=scoring)
    classes = job.problem.classes
    if labels is None:
        responses = rng.normal(size=(2, 40))
        actual = PredictionScorer(job).score_values(responses)
    else:
        responses = softmax(rng.integers(3, size=(2, 40, len(labels))), axis=-1)  # with many ties
        actual = PredictionScorer(job).score_probabilities(responses)

    def compute_expected_score(response, test):
        methods = {"predict": lambda: response[test]}
        if labels is not None:
            methods = {
                "predict": lambda: classes[response[test].argmax(1)],
                "predict_proba": lambda: response[test],
            }
        weight = {"sample_weight": weights[test]} if is_weighted else {}
        return job.build_scorer()(fsevo.PredictionReplay(methods, classes), None, y[test], **weight)

    for evaluation, response in zip(actual, responses, strict=True):
        scores = [compute_expected_score(response, test) for _, test in job.problem.folds]
        assert evaluation.score == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(("scoring", "row_weights"), [("accuracy", [1, 1, 1]), ("f1", [1, 1, 2])])
def test_loss_balances_classes_unless_metric_is_accuracy(scoring, row_weights, make_job):
    job = make_job(
        DummyClassifier(),
        np.zeros((3, 1)),
        [0, 0, 1],
        KFold(3),
        scoring=scoring,
        requires_loss=True,
    )
    [actual] = PredictionScorer(job).score_decisions(np.array([[-1, 500, 0.5]]))
    assert actual.loss == pytest.approx(
        np.average(np.logaddexp(0, [-0.5, 250, -0.25]), weights=row_weights)
    )


def test_compute_log_losses_uses_best_temperature():
    rng = np.random.default_rng(0)
    margins, weights = (
        rng.normal(size=(20, 3, 9)) + np.linspace(0, 3, 20)[:, None, None],
        rng.dirichlet(np.ones(9)),
    )
    losses = [np.log1p(np.exp(-s * margins).sum(axis=1)) @ weights for s in (0.5, 1, 2, 4)]
    assert compute_log_losses(margins, weights) == pytest.approx(np.min(losses, axis=0))


@pytest.mark.parametrize(
    ("name", "model", "sizes", "noise"),
    [
        ("svc", SVC(class_weight="balanced"), [200, 50, 40, 25, 20, 15, 15, 12, 9, 6, 5, 5, 5], 2),
        ("neighbours", KNeighborsClassifier(1), [250, 250], 0.8),
    ],
)
def test_loss_is_lower_for_informative_than_constant_column(
    name, model, sizes, noise, make_job, run_evaluator
):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.column_stack([np.random.default_rng(0).normal(y, noise), np.ones(len(y))])
    job = make_job(model, X, y, StratifiedKFold(), scoring="balanced_accuracy", requires_loss=True)
    informative, constant = run_evaluator(name, job, [[0], [1]])
    assert informative.loss < min(constant.loss, np.log(len(sizes)))


def test_regression_loss_is_unexplained_variance_fraction(make_job):
    y = np.array([0.0, 2, 4, 6])
    job = make_job(
        DummyRegressor(), np.zeros((4, 1)), y, KFold(2), scoring="r2", requires_loss=True
    )
    assert PredictionScorer(job).score_values(y[None] + 1)[0].loss == pytest.approx(1 / 5)


def test_compute_pairwise_margins_are_positive_for_true_class():
    decisions = np.tile([1.0, 2, -3], (1, 3, 1))  # 0 against 1, 0 against 2, 1 against 2
    assert compute_pairwise_margins(decisions, np.arange(3), 3).tolist() == [
        [[1, -3, -2], [2, -1, 3]]
    ]


@pytest.mark.parametrize(("n_classes", "max_scale"), [(2, 4), (7, 4), (8, 8), (31, 8), (32, 16)])
def test_compute_log_losses_lowers_temperature_for_many_classes(n_classes, max_scale):
    margins = np.full((1, n_classes - 1, 1), 0.25)
    expected = np.log1p((n_classes - 1) * np.exp(-0.25 * max_scale))
    assert compute_log_losses(margins, np.ones(1)) == pytest.approx([expected])
