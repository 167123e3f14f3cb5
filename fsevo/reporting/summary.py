"""The sentences that describe an assessment."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from fsevo.core.decision import SINGLE_CANDIDATE
from fsevo.reporting.formatting import describe_metric, format_number, format_score

BASELINE_LABELS = {
    "linear": "Linear model, all columns",
    "elastic_net": "Elastic net, same size",
    "all_columns": "All columns",
    "filter": "Plain filter, same size",
    "chance": "Chance",
}

_BASELINE_PHRASES = {
    "linear": "a tuned linear model on all columns",
    "elastic_net": "the elastic net with as many columns",
    "all_columns": "the same model on all columns",
    "filter": "a plain filter with as many columns",
}

_MIN_STABLE, _MIN_PARTLY_STABLE, _MIN_NONRANDOM = 0.75, 0.4, 0.03
_MAX_LISTED_COLUMNS = 8


class AssessmentLike(Protocol):
    """The members of `fsevo.Assessment` that this module reads."""

    @property
    def metric(self) -> str: ...
    @property
    def pos_label(self) -> Any: ...
    @property
    def score(self) -> float: ...
    @property
    def display_interval(self) -> Sequence[float]: ...
    @property
    def baselines(self) -> Mapping[str, float]: ...
    @property
    def comparison(self) -> tuple[str, float, tuple[float, float]] | None: ...
    @property
    def beats_chance(self) -> bool: ...
    @property
    def beats_baselines(self) -> bool: ...
    @property
    def is_outperformed(self) -> bool: ...
    @property
    def stability(self) -> float | None: ...
    @property
    def included(self) -> Sequence[Any]: ...
    @property
    def candidates(self) -> Sequence[str]: ...
    @property
    def source(self) -> str: ...
    @property
    def notes(self) -> Sequence[str]: ...


def format_summary(assessment: AssessmentLike, confidence: float) -> str:
    """Return the score, the baselines, the verdict, the stability and the notes, as lines."""
    metric, stability = assessment.metric, assessment.stability
    low, high = map(format_number, assessment.display_interval)
    lines = [
        f"Held-out {describe_metric(metric, assessment.pos_label)}: "
        f"{format_score(metric, assessment.score)} "
        f"({confidence:.0%} interval {low} to {high}), on {assessment.source}.",
        *(
            f"  {BASELINE_LABELS[name]}: {format_score(metric, score)}"
            for name, score in assessment.baselines.items()
        ),
        format_verdict(assessment, confidence),
    ]
    if set(assessment.candidates) - {SINGLE_CANDIDATE}:
        lines.append(_describe_candidates(assessment.candidates))
    if stability is not None:
        scope = ", without the included columns" if assessment.included else ""
        lines.append(f"Stability{scope}: {stability:.2f}. {describe_stability(stability)}")
    return "\n".join([*lines, *assessment.notes])


def format_verdict(assessment: AssessmentLike, confidence: float) -> str:
    """Return how the selection compares with chance, and then with the strongest baseline."""
    beats_chance, is_outperformed = assessment.beats_chance, assessment.is_outperformed
    verdict = "The chosen columns predict: they clearly beat chance."
    if not beats_chance:
        verdict = "The chosen columns did not clearly beat chance"
        verdict += "." if is_outperformed else ", so the search was not worth it."
    if assessment.comparison is None or not (beats_chance or is_outperformed):
        return verdict
    baseline, difference, (low, high) = assessment.comparison
    relation = "is not clearly different"
    if is_outperformed:
        relation = "is clearly ahead"
    elif assessment.beats_baselines:
        relation = "is clearly behind, so the search was worth it"
    return (
        f"{verdict} The strongest baseline, {_BASELINE_PHRASES[baseline]}, {relation}: "
        f"the selection's lead is {format_number(difference)} "
        f"(paired {confidence:.0%} interval {format_number(low)} to {format_number(high)})."
    )


def describe_scored_rows(method: str, row_count: int, fold_count: int) -> str:
    return {
        "nested": f"{row_count} rows, held out from the selection in {fold_count} folds",
        "holdout": f"{row_count} rows held out from the selection",
        "test": f"{row_count} test rows",
    }[method]


def describe_stability(stability: float | None, is_repeated: bool = True) -> str:
    """Return an interpretation of Nogueira's index, or the reason why it is None."""
    if stability is None and is_repeated:
        return "Every chosen column was forced by `include`, so there is no stability to measure."
    if stability is None:
        return "The selection was not repeated, so how much the list would change is unknown."
    if stability >= _MIN_STABLE:
        return "The list is stable: other samples gave nearly the same columns."
    if stability >= _MIN_PARTLY_STABLE:
        return "The list is partly stable: rely on the columns that were chosen most often."
    if stability >= _MIN_NONRANDOM:
        return "The list is unstable: it changes with the sample, so take it as one of many."
    return "The list is no steadier than a random one: read nothing into any single column."


def describe_skipped_baseline(baseline: str, error: Exception) -> str:
    reason = (str(error) or type(error).__name__).strip().splitlines()[0].rstrip(".")
    return f'The baseline "{BASELINE_LABELS[baseline]}" was skipped: {reason}.'


def describe_missingness(labels: Sequence[Any]) -> list[str]:
    """Return a note on the columns whose missing values predict the target, if there are any."""
    if not labels:
        return []
    listed = ", ".join(map(repr, labels[:_MAX_LISTED_COLUMNS]))
    return [
        "Missingness is signal here: whether a value is missing predicts the target in "
        f"{listed}{' and more' * (len(labels) > _MAX_LISTED_COLUMNS)}. The score holds only "
        "for new rows whose values are missing for the same reasons."
    ]


def _describe_candidates(candidates: Sequence[str]) -> str:
    if len(candidates) == 1:
        return f"The {candidates[0]} candidate won in the fit that was scored."
    counts = [f"{name} in {count}" for name, count in Counter(candidates).most_common()]
    return f"The winning candidate in the {len(candidates)} folds: {', '.join(counts)}."
