import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import fsevo
from fsevo.search.evaluation import choose_evaluator

X, Y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 2
ROWS = np.arange(30)


@pytest.fixture
def get_evaluator_name(make_job):
    def get_name(estimator, X=X, y=Y, cv=None, **settings):
        job = make_job(estimator, X, y, cv or KFold(3), **settings)
        return fsevo.registry.get_name("evaluator", choose_evaluator(job))

    return get_name


@pytest.mark.parametrize(
    "estimator",
    [
        type("SVC", (SVC,), {})(),
        SVC(kernel="sigmoid"),
        SVC(max_iter=10),
        SVC(probability=True),
        SVC(C=-1),
        SVC(class_weight={"absent": 2}),
        KNeighborsClassifier(p=3),
        KNeighborsClassifier(21),
        KNeighborsClassifier(weights=np.ones_like),
        Ridge(positive=True),
        Ridge(alpha=np.ones(1)),
        KernelRidge(kernel="laplacian"),
        LinearDiscriminantAnalysis(shrinkage=0.1),
        GaussianNB(priors=[0.2, 0.3, 0.5]),
        LogisticRegression(solver="liblinear"),
        LogisticRegression(l1_ratio=1),
        make_pipeline(MinMaxScaler(clip=True), SVC()),
        make_pipeline(StandardScaler(), PCA(), SVC()),
    ],
    ids=lambda model: re.sub(" at 0x\\w+", "", repr(model)),
)
def test_unsupported_estimator_selects_general_evaluator(estimator, get_evaluator_name):
    assert get_evaluator_name(estimator) == "general"


@pytest.mark.parametrize(
    "overrides",
    [
        {"X": np.where(X > 2, np.nan, X)},
        {"X": pd.DataFrame(X).assign(text="a")},
        {"X": sparse.csr_array(X)},
        {"X": np.zeros((6_001, 1)), "y": np.arange(6_001) % 2},
        {"scoring": lambda model, X, y: 0.0},
        {"cv": [(ROWS[:20] // 2, ROWS[20:])]},
        {"cv": [(ROWS[::2], ROWS[1::2])]},
    ],
    ids=["missing values", "text", "sparse", "tall", "callable", "repeated rows", "missing class"],
)
def test_unsupported_job_selects_general_evaluator(overrides, get_evaluator_name):
    estimator = make_pipeline(StandardScaler(), SVC())
    assert get_evaluator_name(estimator) == "svc"
    assert get_evaluator_name(estimator, **overrides) == "general"


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_check_memory_rejects_oversized_kernel_matrix(kernel, get_evaluator_name):
    with pytest.raises(fsevo.InputError, match=r"6,000\.0 GB for 500,000 rows"):
        get_evaluator_name(
            KernelRidge(kernel=kernel), X=np.zeros((500_000, 1)), y=np.zeros(500_000)
        )
