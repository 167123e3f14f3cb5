"""`assess`: repeat the selection without the held-out rows, and score it on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from fsevo.assessment.aggregation import build_assessment
from fsevo.assessment.fold_execution import FoldRunner, run_folds
from fsevo.assessment.fold_result import predict_test_fold
from fsevo.assessment.procedure import Procedure
from fsevo.assessment.result import Assessment
from fsevo.assessment.splits import split
from fsevo.core.dataset import Dataset
from fsevo.core.folds import is_fold_count
from fsevo.core.tables import Table
from fsevo.executors import make_executor


def assess(
    selector: Any,
    X: Table,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = 5,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    ids: Any = None,
    holdout: float | None = None,
    test: Any = None,
    prefit: bool = False,
    random_state: int = 0,
    verbose: int | None = None,
) -> Assessment:
    """Estimate a selection procedure's score on new rows.

    Parameters
    ----------
    selector : EvolutionarySelector, or a Pipeline with one in it
        Not modified. A final step that predicts is the model that is scored; without one, the
        selector's own estimator is.
    groups, ids : array-like, optional
        Rows that share either stay on one side of every split. Ids also name test rows in notes.
        Without groups, subjects, replicates and time order are inferred from `X`.
    params : dict, optional
        Fit parameters, as `cross_validate` takes them: `step__name`, or routed metadata.
    cv : int, splitter, list of folds or None
        The outer folds. With `test` they give only stability and frequency; None skips them.
    holdout : float, optional
        Hold out this fraction of the rows once, instead of using `cv`.
    test : (X, y) or Dataset, optional
        Score the selection from all of `X` on these rows.
    prefit : bool
        With `test`: `selector` is already fitted on all of `X`, so that search isn't repeated.
    random_state : int
        Seeds the outer split alone, so that different selectors share folds.
    verbose : int, optional
        Whether to show a progress bar for the folds. The default is the selector's `verbose`.
    """
    data = Dataset.validate((X, y, groups, ids, sample_weight))
    data, params = _move_row_params(data, params or {})
    original = Procedure.from_estimator(selector, params, data)
    on_all_rows = original.clone_selector().plan_selection(data)  # validates before any search
    plan = on_all_rows.plan
    data = replace(data, task=plan.job.problem.task)
    outer = split(
        data,
        data.task,
        cv=cv,
        holdout=holdout,
        test=test,
        random_state=random_state,
        predictors=on_all_rows.get_column_labels(data.X)[plan.constraints.included].tolist(),
        is_time_ordered=plan.has_time_ordered_cv,
        structure=None if original.steps_before else plan.structure,
    )
    outer.notes[:0] = plan.structure.column_notes
    if prefit:
        check_is_fitted(original.selector)

    serial = {"executor": "local", "n_jobs": 1, "journal": None, "verbose": 0}
    template = original.clone_selector(task=data.task, pos_label=plan.job.pos_label, **serial)
    seed = None if original.selector.random_state is None else plan.job.seed
    journal = original.selector.journal
    is_quiet = not (original.selector.verbose if verbose is None else verbose) or not outer.folds
    with make_executor(original.selector.executor, original.selector.n_jobs) as executor:
        completed = run_folds(FoldRunner(template, data, outer, seed), executor, plan, journal)
        by_index = dict(
            tqdm(completed, "Outer folds", len(outer.folds), disable=is_quiet, unit="fold")
        )
        fold_results = scored_results = [by_index[index] for index in sorted(by_index)]
        if outer.test is not None:
            procedure = template.clone_selector(executor=executor, journal=journal)
            if prefit:
                final = original.wrap_prefit_selection(data, plan)
            elif is_fold_count(procedure.selector.cv):
                final = replace(on_all_rows, procedure=procedure).fit()
            else:  # a list of folds is renumbered, as in the outer folds, so the plan differs
                final = procedure.fit_selection(data, np.arange(len(data)))
            scored_results = [predict_test_fold(final, data.X, outer.test.take(outer.test_rows))]
        return build_assessment(plan.job, data, outer, fold_results, scored_results)


def _move_row_params(data: Dataset, params: Mapping[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """Move groups and weights from `params`, where `cross_validate` takes them, into `data`."""
    remaining = dict(params)
    for name in params:
        field = "groups" if name.endswith("__groups") else name
        if field in ("groups", "sample_weight"):
            data = Dataset.validate(replace(data, **{field: remaining.pop(name)}))
    return data, remaining
