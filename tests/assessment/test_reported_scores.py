import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    jaccard_score,
    precision_score,
    recall_score,
)
from sklearn.model_selection import StratifiedKFold

from fsevo import InputError, assess

METRICS = {
    "f1": f1_score,
    "recall": recall_score,
    "precision": precision_score,
    "jaccard": jaccard_score,
    "average_precision": average_precision_score,
}


@pytest.mark.parametrize("pos_label", ["case", "control"])
@pytest.mark.parametrize("metric", METRICS)
def test_assess_scores_positive_class(metric, pos_label, make_selector):
    rng = np.random.default_rng(0)
    y = np.where(np.arange(240) % 4, "control", "case")
    X = rng.normal(size=(240, 2)) + (y == "case")[:, None]
    folds, scores = list(StratifiedKFold(3).split(X, y)), []
    for train, test in folds:
        model = LogisticRegression().fit(X[train], y[train])
        output = model.predict(X[test])
        if metric == "average_precision":
            output = model.predict_proba(X[test])[:, int(pos_label == "control")]
        scores.append(METRICS[metric](y[test], output, pos_label=pos_label))
    selector = make_selector(
        LogisticRegression(), scoring=metric, pos_label=pos_label, min_features=2
    )
    assessment = assess(selector, X, y, cv=folds)
    assert assessment.fold_scores == pytest.approx(scores)
    assert f"positive class: {pos_label}" in assessment.summary()
    selector.set_params(cv=folds).fit(X, y)
    assert selector.search_score_ == pytest.approx(np.mean(scores), abs=1e-3)


def test_summary_names_default_positive_class(make_selector, binary_data):
    assert (
        "positive class: well" in assess(make_selector(scoring="f1"), *binary_data, cv=2).summary()
    )


def test_fit_rejects_unknown_positive_class(make_selector, binary_data):
    with pytest.raises(InputError, match="pos_label"):
        make_selector(scoring="f1", pos_label="sick").fit(*binary_data)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("tail", ["outlier", "lognormal"])
def test_interval_stays_narrow_for_accurate_fit_with_heavy_tail(tail, seed, make_selector):
    rng = np.random.default_rng(seed)
    x = np.append(rng.normal(size=59), 15) if tail == "outlier" else rng.lognormal(0, 1.5, 60)
    X, y = np.column_stack([x, rng.normal(size=(60, 5))]), x + 0.1 * rng.normal(size=60)
    assessment = assess(make_selector(LinearRegression()), X, y)
    assert 0.85 < assessment.interval[0] < assessment.score <= assessment.interval[1] <= 1
    assert assessment.beats_chance


def test_included_columns_count_for_baselines_but_not_stability(make_selector):
    rng = np.random.default_rng(0)
    X, included = pd.DataFrame(rng.normal(size=(120, 300))).add_prefix("g"), ["g0", "g1", "g2"]
    y = (X[included].sum(axis=1) > 0).to_numpy()
    selector = make_selector(LogisticRegression(), include=included, min_features=4, max_features=4)
    assessment = assess(selector, X, y)
    assert assessment.included == included
    assert assessment.stability < 0.5
    assert min(assessment.baselines[name] for name in ("filter", "elastic_net")) > 0.85
    assert assess(selector.set_params(min_features=3, max_features=3), X, y).stability is None


@pytest.mark.parametrize("is_informative", [True, False])
def test_summary_reports_informative_missingness(is_informative, make_selector, binary_data):
    X, y = binary_data
    X.loc[(y == "ill") if is_informative else np.arange(60) % 2 == 0, "c5"] = np.nan
    summary = assess(make_selector(include=["c5"]), X, y, cv=2).summary()
    assert ("Missingness is signal" in summary) == is_informative


def test_summary_shows_error_metric_as_positive(make_selector, binary_data):
    X, _ = binary_data
    assessment = assess(
        make_selector(scoring="neg_root_mean_squared_error"), X, X.sum(axis=1), cv=2
    )
    low, high = assessment.interval
    expected = f"RMSE: {-assessment.score:.3f} (90% interval {-high:.3f} to {-low:.3f})"
    assert expected in assessment.summary()
