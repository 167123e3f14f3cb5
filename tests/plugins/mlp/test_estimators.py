import pickle

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import parametrize_with_checks

import fsevo


def build_mlp(task="classification", **fields):
    return fsevo.plugin("classifier", "mlp", **{"random_state": 0, **fields}).build(task)


@parametrize_with_checks(
    [build_mlp(epochs=30), build_mlp("regression", epochs=30)],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{container}_data": "holds only to float32's rounding"
        for container in ("dense", "sparse")
    },
)
def test_mlp_passes_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("class_count", "loss"), [(2, "log"), (3, "log"), (2, "squared"), (3, "squared")]
)
def test_fit_matches_autograd_with_torch_adam(class_count, loss):
    X, y = make_classification(50, 6, n_informative=3, n_classes=class_count, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    initial = build_mlp(learning_rate=0.0, loss=loss).fit(X, y, weights)
    trained = build_mlp(epochs=15, loss=loss).fit(X, y, weights)

    inputs = torch.tensor((X - initial.offset_.T) / initial.scale_.T)
    first, second, bias = (
        torch.tensor(w[0], dtype=float).requires_grad_() for w in initial.layers_
    )
    targets = torch.eye(class_count, dtype=float)[y][:, -len(second) :]
    adam = torch.optim.Adam([first, second, bias], trained.learning_rate, weight_decay=1e-3)
    for _ in range(15):
        outputs = torch.sigmoid(inputs @ first[:, 1:7].T + first[:, 0]) @ second.T + bias.T
        if loss == "squared":
            losses = (outputs - targets).square().sum(1) / 2
        elif class_count == 2:
            losses = (torch.nn.functional.softplus(outputs) - outputs * targets).sum(1)
        else:
            losses = torch.nn.functional.cross_entropy(outputs, targets, reduction="none")
        adam.zero_grad()
        (losses @ torch.tensor(weights / weights.sum())).backward()
        adam.step()
    for actual, expected in zip(trained.layers_, (first, second, bias), strict=True):
        np.testing.assert_allclose(actual[0], expected.detach(), atol=2e-3)


def test_fit_learns_an_interaction_at_any_scale():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    product, X = X.prod(axis=1), X * [1e-4, 1e4] + 7
    for task, y in [("classification", product > 0), ("regression", 1e6 + 1e3 * product)]:
        model = build_mlp(task, epochs=400, networks=3, decay=0.0).fit(X[:300], y[:300])
        assert pickle.loads(pickle.dumps(model)).score(X[300:], y[300:]) > 0.9


def test_fit_preserves_torch_thread_count_and_random_state():
    thread_count, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(2)
    build_mlp().fit(*make_classification(random_state=0))
    assert torch.get_num_threads() == 2
    assert torch.equal(torch.get_rng_state(), state)
    torch.set_num_threads(thread_count)


def test_fit_rejects_a_table_that_exceeds_memory():
    with pytest.raises(fsevo.InputError, match="1,000 rows and 1,000,000,000 columns"):
        build_mlp().fit(sparse.csr_array((1000, 10**9)), np.arange(1000) % 2)


@pytest.mark.parametrize("field", [{"hidden": 0}, {"loss": "hinge"}, {"device": "cuda:99"}])
def test_mlp_rejects_an_invalid_field(field):
    with pytest.raises(fsevo.InputError, match=next(iter(field))):
        build_mlp(**field)
    with pytest.raises(fsevo.InputError, match=next(iter(field))):
        build_mlp().set_params(**field).fit(np.eye(2), [0, 1])
