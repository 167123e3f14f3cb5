from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fsevo


def make_selector(**parameters):
    model = fsevo.plugin("classifier", "mlp", epochs=10, hidden=5, networks=2)
    return fsevo.EvolutionarySelector(model, cv=3, random_state=0, **parameters)


def make_job(name):
    X, y = make_classification(70, 40, n_informative=5, n_classes=3, random_state=0)
    scoring, weights = "neg_log_loss", None
    if name == "two classes":
        y = np.where(y, "ill", "well")
    elif name == "regression":
        y, scoring = X[:, 0] ** 2 + y, "r2"
    elif name == "weights":
        weights = np.linspace(0.1, 2, len(y))
    elif name == "rare class":
        y[:2], scoring = 3, "balanced_accuracy"
    elif name == "missing values":
        X[::7, ::3] = np.nan
    elif name == "text":
        X = pd.DataFrame(X).add_prefix("x")
        X["x1"] = pd.cut(X["x1"], 4, labels=list("abcd"))
    plan = make_selector(scoring=scoring).plan(X, y, sample_weight=weights)
    assert fsevo.registry.get_name("evaluator", plan.evaluator) == "mlp"
    return plan.job


def draw_subsets(count):
    rng = np.random.default_rng(0)
    drawn = [np.sort(rng.permutation(40)[: rng.integers(1, 20)]) for _ in range(count)]
    return [np.arange(3), *drawn]


def prepare_scorer(name, job, **fields):
    return fsevo.plugin("evaluator", name, **fields).prepare(job)


@pytest.mark.parametrize(
    "name", ["two classes", "regression", "weights", "rare class", "missing values", "text"]
)
def test_batched_scores_match_the_general_evaluator(name):
    job = make_job(name)
    actual, expected = (prepare_scorer(each, job)(draw_subsets(5)) for each in ("mlp", "general"))
    np.testing.assert_allclose([e.score for e in actual], [e.score for e in expected], atol=1e-6)
    assert np.isfinite([e[:2] for e in actual]).all()


@pytest.mark.parametrize("name", ["two classes", "weights", "regression"])
@pytest.mark.parametrize("repeats", [1, 3])
def test_evaluation_is_bitwise_independent_of_the_batch(name, repeats):
    score, batch = prepare_scorer("mlp", make_job(name), repeats=repeats), draw_subsets(24)
    expected = score(batch)
    assert score(batch[::-1])[::-1] == expected
    assert [score([subset])[0] for subset in batch[:8]] == expected[:8]


def test_repeats_reduce_the_score_variance():
    job = make_job("regression")

    def compute_deviation(repeats):
        jobs = (replace(job, seed=seed) for seed in range(12))
        return np.std(
            [prepare_scorer("mlp", j, repeats=repeats)([np.arange(5)])[0].score for j in jobs]
        )

    assert compute_deviation(16) < compute_deviation(1) / 2


def test_failing_subset_does_not_fail_its_batch():
    job = make_job("two classes")
    step = FunctionTransformer(lambda X: X[:, [1]])
    job = replace(job, estimator=make_pipeline(step, job.estimator))
    narrow, wide = prepare_scorer("mlp", job)([np.arange(1), np.arange(2)])
    assert isinstance(narrow.error, IndexError)
    assert np.isfinite(wide.score)


def test_accepts_rejects_unsupported_jobs():
    job, evaluator = make_job("two classes"), fsevo.plugin("evaluator", "mlp")
    assert not evaluator.accepts(replace(job, scoring=lambda model, X, y: 0))
    assert not evaluator.accepts(replace(job, estimator=make_pipeline(PCA(), job.estimator)))
    assert not evaluator.accepts(replace(make_job("missing values"), estimator=job.estimator))


def test_history_is_independent_of_n_jobs():
    X, y = make_classification(60, 20, random_state=0)
    serial, parallel = (
        make_selector(n_jobs=n, filter="anova", max_evaluations=150).fit(X, y) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(serial.history_, parallel.history_, check_exact=True)


def test_fit_with_one_job_trains_on_one_torch_thread(monkeypatch):
    thread_counts, multiply = set(), torch.baddbmm

    def record_thread_count(*arguments, **options):
        thread_counts.add(torch.get_num_threads())
        return multiply(*arguments, **options)

    monkeypatch.setattr(torch, "baddbmm", record_thread_count)
    original_count = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        X, y = make_classification(60, 20, random_state=0)
        make_selector(n_jobs=1, filter="annwa", max_evaluations=20).fit(X, y)
        assert thread_counts == {1}
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(original_count)


@pytest.mark.parametrize("name", ["two classes", "text"])
def test_evaluations_are_unchanged_when_the_memory_limit_splits_a_batch(name, monkeypatch):
    score, batch = prepare_scorer("mlp", make_job(name)), draw_subsets(9)
    expected = score(batch)
    monkeypatch.setattr("fsevo_plugins._models.mlp.scoring._MAX_CELLS", 1000)
    assert score(batch) == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["two classes", "weights", "regression", "text"])
def test_auto_device_uses_the_gpu_and_matches_the_cpu(name):
    job = make_job(name)
    torch.cuda.reset_peak_memory_stats()
    allocated = torch.cuda.memory_allocated()
    on_gpu = prepare_scorer("mlp", job)(draw_subsets(9))
    assert torch.cuda.max_memory_allocated() > allocated
    model = job.estimator[-1] if isinstance(job.estimator, Pipeline) else job.estimator
    model.set_params(device="cpu")
    on_cpu = prepare_scorer("mlp", job)(draw_subsets(9))
    np.testing.assert_allclose([e[:2] for e in on_gpu], [e[:2] for e in on_cpu], atol=1e-4)
