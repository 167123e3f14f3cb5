"""The models that a selection is compared with, fitted on the same training rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

from fsevo.assessment.fold_scoring import FoldPredictions, FoldScorer
from fsevo.assessment.linear_baselines import (
    fit_elastic_net_refit,
    fit_tuned_ridge,
    select_by_elastic_net,
)
from fsevo.assessment.procedure import PlannedSelection
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.protocols import serves_task
from fsevo.core.tables import Table, take
from fsevo.dependence.structure import drop_columns
from fsevo.registry import plugin
from fsevo.search.space import run_filter

_MAX_CELLS = 50_000_000  # models make dense float64 copies: 400 MB each at this size
_ELASTIC_NET_CANDIDATES = 2000  # columns, by ANOVA: a screening rule that bounds the path's cost


class BaselineFitter:
    """Fits one fold's baselines on the selector's table, without its id and date columns."""

    def __init__(self, selection: PlannedSelection, test_table: Table) -> None:
        self._selection, self._test_table = selection, test_table
        self._subset_size = len(selection.selector.get_support(indices=True))
        self._job, self._excluded = selection.plan.job, selection.plan.structure.excluded
        predictors = np.delete(np.arange(self._job.problem.n_columns), self._excluded)
        self._predictors = predictors if self._excluded else None

    def fit_linear(self) -> FoldPredictions:
        self._validate_size(accepts_sparse=False)
        job = replace(self._job, problem=drop_columns(self._job.problem, self._excluded))
        test_table = take(self._test_table, columns=self._predictors)
        return FoldPredictions(fit_tuned_ridge(job), test_table)

    def fit_elastic_net(self) -> FoldPredictions:
        candidates = self._ranked_columns[: max(_ELASTIC_NET_CANDIDATES, 2 * self._subset_size)]
        active = select_by_elastic_net(self._job.problem, np.sort(candidates), self._subset_size)
        columns = self._select_top_columns(np.concatenate([active, candidates]))
        model = fit_elastic_net_refit(self._job, columns)
        return FoldPredictions(model, take(self._test_table, columns=columns))

    def fit_all_columns(self) -> FoldPredictions:
        steps = self._selection.procedure.steps_after
        first_step = steps[0].estimator if steps else self._job.estimator
        self._validate_size(get_tags(first_step).input_tags.sparse)
        return self._fit_same_model(self._predictors)

    def fit_filter(self) -> FoldPredictions:
        return self._fit_same_model(self._select_top_columns(self._ranked_columns))

    @cached_property
    def _ranked_columns(self) -> np.ndarray:
        anova, problem = plugin("filter", "anova"), self._job.problem
        if not serves_task(anova, problem.task):
            raise InputError(f"the filter 'anova' does not support {problem.task}")
        ranked = np.argsort(-run_filter(anova, problem, np.random.default_rng(0)), kind="stable")
        return ranked[~np.isin(ranked, self._excluded)]

    def _select_top_columns(self, ranked: np.ndarray) -> np.ndarray:
        """Return the included columns and the first of `ranked`, as many as the selector chose."""
        columns = pd.unique(np.concatenate([self._selection.plan.constraints.included, ranked]))
        return np.sort(columns[: self._subset_size])

    def _fit_same_model(self, columns: np.ndarray | None) -> FoldPredictions:
        test_table = take(self._test_table, columns=columns)
        return FoldPredictions(self._selection.fit_model(columns, test_table), test_table)

    def _validate_size(self, accepts_sparse: bool) -> None:
        table = self._job.problem.table
        row_count, column_count = table.shape
        if row_count * column_count > _MAX_CELLS and not (
            sparse.issparse(table) and accepts_sparse
        ):
            raise MemoryError(
                f"a model on {row_count:,} x {column_count:,} cells would take too much memory"
            )


FITTED_BASELINES: dict[str, Callable[[BaselineFitter], FoldPredictions]] = {
    "linear": BaselineFitter.fit_linear,
    "elastic_net": BaselineFitter.fit_elastic_net,
    "all_columns": BaselineFitter.fit_all_columns,
    "filter": BaselineFitter.fit_filter,
}


def compute_chance_score(
    scorer: FoldScorer,
    data: Dataset,
    train_rows: Sequence[np.ndarray],
    test_tables: Sequence[Table],
) -> float:
    """Return the best score of a constant predictor that is fitted to each fold's `train_rows`."""
    if scorer.is_pooled:
        # Pooled constants that each lack their own fold's rows would score below chance.
        train_rows = [np.arange(len(data))] * len(train_rows)
    elif scorer.is_time_ordered:
        # Earlier rows give a poor constant for a drifting target, which is too easy to beat.
        train_rows = scorer.test_rows
    train_sets = [replace(data, X=np.arange(len(data))).take(rows) for rows in train_rows]

    def score_model(model: Any) -> float:
        folds = [
            FoldPredictions(clone(model).fit(train.X, train.y, **train.weight_params), table)
            for train, table in zip(train_sets, test_tables, strict=True)
        ]
        return scorer.compute_score(folds)

    with warnings.catch_warnings(action="ignore"):
        return float(np.nanmax([*map(score_model, data.target.make_chance_models(train_rows))]))
