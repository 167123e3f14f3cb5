"""One fold's selected columns, and its own and its baselines' held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from fsevo.assessment.baselines import FITTED_BASELINES, BaselineFitter
from fsevo.assessment.fold_scoring import FoldPredictions
from fsevo.assessment.procedure import PlannedSelection
from fsevo.core.dataset import Dataset
from fsevo.core.scoring import needs_only_predictions
from fsevo.core.tables import Table, take
from fsevo.reporting.summary import describe_skipped_baseline


@dataclass(frozen=True, eq=False)
class FoldResult:
    selected: list[Any]  # column labels
    included: list[Any]  # those of `selected` that `include` forced
    column_count: int
    search_score: float
    candidate: str
    notes: Sequence[str]
    predictions: dict[str, FoldPredictions] = field(default_factory=dict)  # "selected" or baseline
    skip_notes: dict[str, str] = field(default_factory=dict)  # for the baselines that failed


def summarize_selection(selection: PlannedSelection, X: Table) -> FoldResult:
    """Return a fitted selection's result, without predictions. `X` is the untransformed table."""
    selector, labels = selection.selector, selection.get_column_labels(X)
    return FoldResult(
        selected=labels[selector.get_support()].tolist(),
        included=labels[selector.included_].tolist(),
        column_count=len(labels),
        search_score=selector.decision_.result.score,
        candidate=selector.decision_.candidate,
        notes=selector.decision_.notes,
    )


def predict_test_fold(selection: PlannedSelection, X: Table, test: Dataset) -> FoldResult:
    """Return a fitted selection's result, with the predictions for `test`."""
    result, test_table = summarize_selection(selection, X), selection.transform(test).X
    can_precompute = needs_only_predictions(selection.plan.job.scoring)

    def store_predictions(name: str, predictions: FoldPredictions) -> None:
        result.predictions[name] = (
            predictions.precompute_responses() if can_precompute else predictions
        )

    table = take(test_table, columns=selection.selector.get_support(indices=True))
    store_predictions("selected", FoldPredictions(selection.get_selected_model(table), table))
    fitter = BaselineFitter(selection, test_table)
    for name, fit_baseline in FITTED_BASELINES.items():
        try:
            store_predictions(name, fit_baseline(fitter))
        except Exception as error:  # A failed baseline must not abort the assessment.
            result.skip_notes[name] = describe_skipped_baseline(name, error)
    return result
