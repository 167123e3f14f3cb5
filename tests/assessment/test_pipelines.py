"""`assess` scores the model that `Pipeline.fit` builds from each fold's training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from fsevo import InputError, assess


class OffsetClassifier(LogisticRegression):
    def fit(self, X, y, sample_weight=None, flipped=None, offset=0.0):
        super().fit(X, y if flipped is None else y ^ flipped, sample_weight)
        self.intercept_ += offset
        return self


def make_table(rng):
    X = pd.DataFrame(rng.normal(size=(120, 8))).add_prefix("g")
    y = (X["g0"] + X["g1"] + rng.normal(size=120) > 0.8).to_numpy(dtype=int)
    return X.assign(code=rng.integers(40, size=120) + 0.5), y


def make_encoder():
    encoder = TargetEncoder(cv=StratifiedKFold(3))
    return ColumnTransformer([("code", encoder, ["code"])], remainder="passthrough")


class MidpointSampler(BaseEstimator):
    """Adds midpoints of minority rows, with imbalanced-learn's interface."""

    def fit_resample(self, X, y):
        minority = np.asarray(X)[y == 1]
        added = (minority[1:] + minority[:-1]) / 2
        table = np.vstack([X, added])
        table = pd.DataFrame(table, columns=X.columns) if isinstance(X, pd.DataFrame) else table
        return table, np.append(y, np.ones(len(added), dtype=int))


class SamplerPipeline(Pipeline):
    """As imbalanced-learn's: a sampler acts in `fit`, and is skipped in `predict`."""

    def fit(self, X, y, model__offset):
        for _, step in self.steps[:-1]:
            if isinstance(step, MidpointSampler):
                X, y = step.fit_resample(X, y)
            else:
                X = step.fit_transform(X, y)
        self[-1].fit(X, y, offset=model__offset)
        return Pipeline([each for each in self.steps if not isinstance(each[1], MidpointSampler)])


def assert_matches_fit(pipeline, X, y, params):
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    expected = []
    for seed, (train, test) in enumerate(folds, 1):
        train_params = {
            key: value[train] if np.ndim(value) else value for key, value in params.items()
        }
        model = clone(pipeline).set_params(select__random_state=seed)
        expected += (
            model.fit(X.iloc[train], y[train], **train_params).predict(X.iloc[test]).tolist()
        )
    assessment = assess(pipeline, X, y, cv=folds, params=params)
    assert assessment.predictions["predicted"].tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_assess_matches_fit_of_random_pipeline(seed, make_selector):
    rng = np.random.default_rng(seed)
    X, y = make_table(rng)
    before = [
        ("encode", make_encoder()),
        ("scale", make_pipeline(StandardScaler(), PCA(6)) if seed % 2 else StandardScaler()),
        ("sample", MidpointSampler()),
    ]
    after = [("rescale", StandardScaler()), ("resample", MidpointSampler())]
    before, after = ([step for step in steps if rng.random() < 0.5] for steps in (before, after))
    steps = [*before, ("select", make_selector()), *after, ("model", OffsetClassifier())]
    params = {"model__offset": rng.normal()}
    if {"sample", "resample"} & dict(steps).keys():
        assert_matches_fit(SamplerPipeline(steps), X, y, params)
    else:
        params["model__flipped"] = rng.random(120) < 0.2
        params["model__sample_weight"] = rng.exponential(size=120)
        assert_matches_fit(Pipeline(steps), X, y, params)


@pytest.mark.parametrize("seed", range(8))
def test_assess_matches_fit_with_routed_metadata(seed, make_selector):
    rng = np.random.default_rng(seed)
    X, y = make_table(rng)
    weights_scaler, weights_selector, weights_model = (bool(seed >> bit & 1) for bit in range(3))
    with config_context(enable_metadata_routing=True):
        model = OffsetClassifier(alpha=0.1).set_fit_request(
            sample_weight=weights_model, flipped="noise"
        )
        pipeline = Pipeline(
            [
                ("scale", StandardScaler().set_fit_request(sample_weight=weights_scaler)),
                ("select", make_selector().set_fit_request(sample_weight=weights_selector)),
                ("model", model),
            ]
        )
        params = {"noise": rng.random(120) < 0.2}
        if seed:
            params["sample_weight"] = rng.exponential(size=120) ** 2
        assert_matches_fit(pipeline, X, y, params)


@pytest.mark.parametrize("is_routed", [False, True])
def test_assess_passes_fit_parameter_to_selector_estimator(is_routed, make_selector):
    X, y = make_table(np.random.default_rng(0))
    with config_context(enable_metadata_routing=is_routed):
        model = OffsetClassifier()
        selector = make_selector(model.set_fit_request(offset=True) if is_routed else model)
        selector.fit(X, y, offset=100.0)
        assert selector.search_score_ == 0.5
        assert selector.estimator_.predict(selector.transform(X)).all()
        assert assess(selector, X, y, cv=2, params={"offset": 100.0}).score == 0.5


def test_assess_rejects_unknown_fit_parameter(make_selector, binary_data):
    pipeline = make_pipeline(make_selector(), LogisticRegression())
    with pytest.raises(InputError, match="'model__offset'"):
        assess(pipeline, *binary_data, params={"model__offset": 1})
