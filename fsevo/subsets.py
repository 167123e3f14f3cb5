"""Scores given subsets on the fastest evaluator that accepts the job."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from fsevo.core.columns import Columns
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job, Scoring
from fsevo.core.inputs import validate_row_values, validate_table
from fsevo.core.problem import Problem
from fsevo.core.target import Task
from fsevo.core.task_inference import infer_task
from fsevo.executors import make_executor
from fsevo.search.estimators import build_estimator
from fsevo.search.evaluation import SubsetScorer, choose_evaluator


def score_subsets(
    estimator: Any,
    X: Any,
    y: Any,
    subsets: Iterable[Any],
    *,
    cv: Any = 5,
    scoring: Scoring = None,
    groups: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return for each subset what `cross_val_score(...).mean()` gives on its columns.

    A subset whose fit fails scores NaN. If every one fails, the first error is raised.
    """
    table = validate_table(X)
    task: Task = infer_task(y, estimator)
    labels = validate_row_values("y", y, table.shape[0])
    estimator = build_estimator(estimator, task, table, scoring)
    splitter = check_cv(cv, labels, classifier=is_classifier(estimator))
    rows = np.arange(len(labels))
    folds = [(rows[train], rows[test]) for train, test in splitter.split(table, labels, groups)]
    problem = Problem(Dataset(table, labels, task=task), folds)
    job = Job(estimator, problem, scoring, exact=True)
    job.build_scorer()

    columns = Columns(table)
    indexed = [columns.get_indices("subsets", subset) for subset in subsets]
    if any(len(subset) == 0 for subset in indexed):
        raise InputError("subsets holds an empty subset. Each needs at least one column.")
    scorer = SubsetScorer(choose_evaluator(job), job)
    scores, errors = np.full(len(indexed), np.nan), {}
    with make_executor("local", n_jobs) as executor:
        for position, evaluation in scorer.distribute_subsets(indexed, executor):
            scores[position] = evaluation.score
            if evaluation.error is not None:
                errors[position] = evaluation.error
    if errors and len(errors) == len(indexed):
        raise errors[0]
    return scores
