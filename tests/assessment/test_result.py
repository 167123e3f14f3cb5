import pytest

from fsevo import Assessment
from fsevo.assessment.result import Comparison


def make_assessment(chance, difference, candidates=()):
    baselines = {"linear": 0.8 - difference, "chance": chance}
    comparison = Comparison("linear", difference, (difference - 0.05, difference + 0.05))
    return Assessment(
        *("accuracy", "test", 0.8, (0.7, 0.9), baselines, None, 3, 50, [0.8], None, [], None),
        *([], [], comparison, list(candidates)),
    )


@pytest.mark.parametrize(
    ("chance", "difference", "expected", "mentions_worth"),
    [
        (0.72, 0.0, "did not clearly beat chance, so the search was not worth it", True),
        (0.72, -0.1, "did not clearly beat chance. The strongest baseline", False),
        (0.5, -0.1, "on all columns, is clearly ahead", False),
        (0.5, 0.04, "is not clearly different", False),
        (0.5, 0.1, "is clearly behind, so the search was worth it", True),
    ],
)
def test_verdict_compares_with_chance_then_strongest_baseline(
    chance, difference, expected, mentions_worth
):
    verdict = make_assessment(chance, difference).verdict
    assert verdict.startswith("The chosen columns predict") == (chance == 0.5)
    assert expected in verdict
    assert ("worth it" in verdict) == mentions_worth


def test_summary_counts_winning_candidates():
    summary = make_assessment(0.5, 0, ["linear", "evolutionary", "linear"]).summary()
    assert "linear in 2, evolutionary in 1" in summary
    assert "candidate" not in make_assessment(0.5, 0, ["fittest"] * 3).summary()
