"""Nested validation of the evolutionary search against the linear candidate."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins.decision._comparison import (
    Comparison,
    compare_candidates,
    compute_jackknife_scores,
)
from fsevo_plugins.decision._folds import make_inner_folds
from fsevo_plugins.decision._held_out import FoldModel, HeldOut
from fsevo_plugins.decision._linear_candidate import LinearCandidate

_BUDGET_FRACTION, _MIN_BUDGET = 0.25, 500  # for a fold's search
_KERNEL_ASINH_WIDTH = 4.0
_UNVALIDATED_NOTE = "The evolutionary search could not be validated."


class _FoldError(Exception):
    """The user's estimator or metric failed in an inner fold, as it may on fewer rows."""


@contextmanager
def _convert_fold_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _FoldError((str(error).strip() or type(error).__name__).splitlines()[0]) from error


class Validation:
    """One fit's comparison. Half of `max_time` is for it, and the rest for the final search."""

    def __init__(self, searcher: fsevo.Searcher, fold_count: int, shrinkage: float) -> None:
        self._start_time = time.monotonic()
        if searcher.has_default_model and searcher.job.problem.target.class_count:
            classifier = fsevo.plugin("classifier", "kernel_ridge", asinh_width=_KERNEL_ASINH_WIDTH)
            searcher = searcher.configure(classifier=classifier)
        self._searcher, self._job = searcher, searcher.job
        self._notes: list[str] = []
        self._comparison: Comparison | None = None
        self._evolutionary_models: list[FoldModel] = []
        try:
            self._folds = make_inner_folds(searcher, fold_count)
            self._linear = LinearCandidate(searcher, self._folds, shrinkage)
        except fsevo.InputError as error:
            self._notes.append(f"{_UNVALIDATED_NOTE} {error}")
            self._folds = []
            self._linear = LinearCandidate(searcher, [], shrinkage)

    def choose_candidate(self, threshold: float) -> fsevo.Choice:
        linear_result = self._linear.run_search()
        if linear_result.error is not None:
            reason = "the estimator failed on the linear candidate's columns"
            return self._make_choice(self._run_final_search(), "evolutionary", reason)
        reason = "the simpler one is the default"
        try:
            if self._folds and not self._compare_in_folds(linear_result.classifier, threshold):
                reason = "its score on the inner validation rows was perfect"
        except _FoldError as error:
            self._notes.append(f"{_UNVALIDATED_NOTE} {error}")
            self._comparison = None
        if self._comparison is None:
            return self._make_choice(linear_result, "linear", reason)

        *scores, z = self._comparison
        linear_score, evolutionary_score = (
            fsevo.to_display_score(self._job.scoring, each) for each in scores
        )
        row_count = sum(len(fold.rows) for fold in self._evolutionary_models)
        scored = f"on {row_count:,} inner validation rows it scored"
        if z > threshold:
            reason = f"{scored} {evolutionary_score:.3f}, and the linear one {linear_score:.3f}"
            return self._make_choice(self._run_final_search(), "evolutionary", reason)
        contrast = f"the evolutionary search was not clearly ahead ({evolutionary_score:.3f})"
        return self._make_choice(
            linear_result, "linear", f"{scored} {linear_score:.3f}, and {contrast}"
        )

    def _compare_in_folds(self, linear_classifier: Any, threshold: float) -> bool:
        """Update the comparison fold by fold. Return False if the linear score can't be beaten."""
        with _convert_fold_errors():
            linear_models = [
                self._fit_linear_fold(linear_classifier, *fold, path.get_columns(self._linear.size))
                for fold, path in zip(self._folds, self._linear.fold_paths, strict=True)
            ]
            score = compute_jackknife_scores(HeldOut(self._job, linear_models))[0]
        if score == 1 and isinstance(self._job.scoring, str):  # no named metric exceeds 1
            return False
        for count, fold in enumerate(self._folds, 1):
            if (max_time := self._searcher.max_time) and self._get_elapsed_seconds() > max_time / 2:
                self._notes.append("max_time ended the validation of the evolutionary search.")
                break
            self._evolutionary_models.append(self._search_fold(*fold))
            evolutionary = HeldOut(self._job, self._evolutionary_models)
            if self._searcher.has_default_model:
                evolutionary.calibrate_models()
            with _convert_fold_errors():
                linear = HeldOut(self._job, linear_models[:count])
                self._comparison = compare_candidates(linear, evolutionary)
            if self._comparison.is_settled(threshold, count / len(self._folds)):
                break
        return True

    def _fit_linear_fold(
        self, classifier: Any, train: np.ndarray, test: np.ndarray, columns: fsevo.Subset
    ) -> FoldModel:
        searcher = self._searcher.restrict_rows(train).configure(classifier=classifier)
        return self._fit_fold(searcher, columns, test)

    def _search_fold(self, train: np.ndarray, test: np.ndarray) -> FoldModel:
        budget, max_time = self._searcher.max_evaluations, self._searcher.max_time
        if budget is not None:
            budget = min(budget, max(_MIN_BUDGET, int(_BUDGET_FRACTION * budget)))
        searcher = self._searcher.restrict_rows(train).configure(
            max_evaluations=budget, max_time=max_time and max_time / 2 / len(self._folds)
        )
        result = searcher.run_search()
        with _convert_fold_errors():
            if result.error is not None:
                raise result.error
            return self._fit_fold(searcher, result.columns, test)

    def _fit_fold(
        self, searcher: fsevo.Searcher, columns: fsevo.Subset, test: np.ndarray
    ) -> FoldModel:
        table = fsevo.take(self._job.problem.table, test, columns)
        return FoldModel(searcher.fit_model(columns), table, test)

    def _run_final_search(self) -> fsevo.SearchResult:
        searcher = self._searcher
        if max_time := searcher.max_time:
            searcher = searcher.configure(
                max_time=max(max_time - self._get_elapsed_seconds(), max_time / 2)
            )
        result = searcher.run_search(is_final=True)
        if not (searcher.has_default_model and self._evolutionary_models):
            return result
        slope = self._evolutionary_models[-1].model.calibration_slope
        return replace(result, classifier=replace(result.classifier, calibration_slope=slope))

    def _get_elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    def _make_choice(self, result: fsevo.SearchResult, candidate: str, reason: str) -> fsevo.Choice:
        sentences = [f"The {candidate} candidate won: {reason}."]
        if self._searcher.has_default_model and self._job.problem.target.class_count:
            sentences.append(self._describe_calibration())
        scores = {}
        if self._comparison is not None:
            scores = dict(zip(("linear", "evolutionary"), self._comparison[:2], strict=True))
        return fsevo.Choice(result, candidate, " ".join(sentences), scores, tuple(self._notes))

    def _describe_calibration(self) -> str:
        is_balanced = fsevo.balances_classes(self._job.scoring)
        prior = "equal class priors" if is_balanced else "the training prevalence"
        if not self._folds:
            return f"Its probabilities assume {prior}, and could not be calibrated."
        return f"Its probabilities are calibrated for {prior}."
