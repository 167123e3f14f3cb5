import pytest
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsevo import EvolutionarySelector

WEIGHT_EQUIVALENCE_REASON = (
    "Repeating a row is not the same as weighting it under cross-validation: duplicates fall on "
    "both sides of a split, and the search is stochastic in the number of rows."
)


def get_expected_failures(selector):
    return {
        "check_sample_weight_equivalence_on_dense_data": WEIGHT_EQUIVALENCE_REASON,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHT_EQUIVALENCE_REASON,
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        EvolutionarySelector(estimator, max_evaluations=8, filter=filter, random_state=0)
        for estimator, filter in [(None, "auto"), (None, "anova"), (SVC(), "none")]
    ],
    expected_failed_checks=get_expected_failures,
)
def test_selector_passes_scikit_learn_checks(estimator, check):
    check(estimator)
