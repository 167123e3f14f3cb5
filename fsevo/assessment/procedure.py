"""The assessed procedure: preprocessing, selection and the model, fitted on training rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from fsevo.assessment.steps import Step, clone_with_seed, fit_transformers, flatten_pipeline
from fsevo.core.columns import get_column_labels
from fsevo.core.dataset import Dataset
from fsevo.core.errors import ExcludedColumnWarning, InputError
from fsevo.core.fit_params import FitParams
from fsevo.core.folds import restrict_cv
from fsevo.core.numeric import build_numeric_view
from fsevo.core.tables import Table, take
from fsevo.search.estimators import build_estimator, fit_estimator
from fsevo.search.plan import Plan
from fsevo.selector import EvolutionarySelector


@dataclass(frozen=True, eq=False)
class Procedure:
    """A selector with the steps before and after it. The user's objects are never fitted."""

    steps_before: Sequence[Step]
    selector: Any
    selector_params: FitParams
    steps_after: Sequence[Step]

    @classmethod
    def from_estimator(cls, estimator: Any, params: Mapping[str, Any], data: Dataset) -> Self:
        steps = flatten_pipeline(estimator, params, len(data), data.sample_weight)
        indices = [
            i for i, step in enumerate(steps) if isinstance(step.estimator, EvolutionarySelector)
        ]
        if len(indices) != 1:
            raise InputError(
                "assess needs an EvolutionarySelector, or a Pipeline with exactly one; "
                f"this {type(estimator).__name__} has {len(indices)}."
            )
        [index] = indices
        return cls(steps[:index], steps[index].estimator, steps[index].params, steps[index + 1 :])

    @property
    def has_predictor(self) -> bool:
        return bool(self.steps_after) and hasattr(self.steps_after[-1].estimator, "predict")

    def clone_selector(self, **settings: Any) -> Self:
        """Return a copy with an unfitted selector that has these `settings`."""
        return replace(self, selector=clone(self.selector).set_params(**settings))

    def plan_selection(self, data: Dataset) -> PlannedSelection:
        """Fit the steps before the selector on all of `data`, and validate its settings."""
        rows = np.arange(len(data))
        transformers, train = self._fit_steps_before(data, rows)
        return PlannedSelection(self, transformers, train, rows, self._build_plan(train, rows))

    def fit_selection(self, data: Dataset, rows: np.ndarray) -> PlannedSelection:
        """Fit the steps before the selector, and the selector in place, on `rows` of `data`."""
        transformers, train = self._fit_steps_before(data, rows)
        # The split may leave a class with one row. The search gets that row twice.
        search_rows = np.concatenate([np.arange(len(train)), train.target.find_singleton_rows()])
        if len(train) == len(rows):  # the selector's `cv` may hold row indices of `data`
            self.selector.set_params(cv=restrict_cv(self.selector.cv, rows[search_rows]))
        plan = self._build_plan(train, rows, search_rows)
        return PlannedSelection(self, transformers, train, rows, plan).fit()

    def wrap_prefit_selection(self, data: Dataset, plan: Plan) -> PlannedSelection:
        """Return the selection that the user has fitted on `data`. `plan` is `plan_selection`'s."""
        transformers = [step.estimator for step in self.steps_before if not step.is_sampler]
        train, rows = _apply_transformers(transformers, data), np.arange(len(data))
        if self.steps_before:  # `transform` may give another table than `fit_transform` did
            plan = self._build_plan(train, rows)
        return PlannedSelection(self, transformers, train, rows, plan, is_prefit=True)

    def get_selector_weights(self, train: Dataset, rows: np.ndarray) -> np.ndarray | None:
        params = self.selector_params
        if "sample_weight" in params.values:
            return params.take_rows(rows).values["sample_weight"]
        request = self.selector._get_metadata_request().fit.requests.get("sample_weight")
        return None if params.is_routed and request is False else train.sample_weight

    def _fit_steps_before(self, data: Dataset, rows: np.ndarray) -> tuple[list[Any], Dataset]:
        seed = self.selector.random_state if isinstance(self.selector.random_state, int) else None
        train = data.take(rows) if len(rows) < len(data) or (np.diff(rows) < 0).any() else data
        return fit_transformers(self.steps_before, train, rows, seed)

    def _build_plan(
        self, train: Dataset, rows: np.ndarray, search_rows: np.ndarray | None = None
    ) -> Plan:
        """`train` is derived from `rows` of the whole table, and `search_rows` index `train`."""
        train = replace(train, sample_weight=self.get_selector_weights(train, rows))
        params = self.selector_params.take_rows(rows)
        if search_rows is not None and len(search_rows) > len(train):
            train, params = train.take(search_rows), params.take_rows(search_rows)
        extra = {k: v for k, v in params.values.items() if k not in ("groups", "sample_weight")}
        return self.selector.plan(train.X, train.y, train.groups, train.sample_weight, **extra)


@dataclass(frozen=True, eq=False)
class PlannedSelection:
    """A procedure on one set of training rows, with the selector's validated plan."""

    procedure: Procedure
    transformers: Sequence[Any]  # the steps before the selector, fitted
    train: Dataset  # their output
    rows: np.ndarray  # the training rows' indices in the whole table
    plan: Plan
    is_prefit: bool = False

    @property
    def selector(self) -> Any:
        return self.procedure.selector

    def fit(self) -> Self:
        """Fit the procedure's selector in place."""
        with warnings.catch_warnings(action="ignore", category=ExcludedColumnWarning):
            self.selector.fit_plan(self.plan)
        return self

    def transform(self, data: Dataset) -> Dataset:
        return _apply_transformers(self.transformers, data)

    def get_column_labels(self, X: Table) -> pd.Index:
        """Return the labels of the selector's columns: those of `X`, where the steps keep them."""
        labels, column_count = get_column_labels(X), self.train.X.shape[1]
        try:
            names = make_pipeline(*self.transformers).get_feature_names_out()
        except AttributeError, ValueError:  # a step has no output names, or there is no step
            names = None
        if names is None:
            return labels if len(labels) == column_count else pd.RangeIndex(column_count)
        label_by_name = {
            label if isinstance(label, str) else f"x{index}": label
            for index, label in enumerate(labels)
        }
        return pd.Index([label_by_name.get(name, name) for name in names])

    def get_selected_model(self, test_table: Table) -> Any:
        """Return a fitted model for the selected columns, which can predict `test_table`."""
        steps = self.procedure.steps_after
        if self.is_prefit and self.procedure.has_predictor and _is_fitted(steps[-1].estimator):
            return make_pipeline(*(step.estimator for step in steps if not step.is_sampler))
        has_repeated_rows = self.plan.job.problem.n_rows > len(self.train)
        if not (steps or has_repeated_rows or _has_missing_values(test_table)):
            return self.selector.estimator_
        return self.fit_model(self.selector.get_support(indices=True), test_table)

    def fit_model(self, columns: np.ndarray | None, test_table: Table) -> Any:
        """Fit the steps after the selector, or else its estimator, on `columns`."""
        job, steps = self.plan.job, list(self.procedure.steps_after)
        seed = job.seed_for(self.selector.get_support(indices=True))
        data = replace(self.train, X=take(self.train.X, columns=columns))
        predictor = steps.pop() if self.procedure.has_predictor else None
        transformers, data = fit_transformers(steps, data, self.rows, seed)
        if predictor is None:
            # The model needs an imputer even if only the held-out rows have missing values.
            table = test_table if _has_missing_values(test_table) else data.X
            spec = self.selector.decision_.result.classifier or self.selector.estimator
            estimator = build_estimator(spec, job.problem.task, table, job.scoring)
            weights = self.procedure.get_selector_weights(data, self.rows)
            params = replace(job.problem.fit_params, row_count=job.problem.n_rows)
            params = params.take_rows(np.arange(len(data)))
        else:
            estimator, params = predictor.estimator, predictor.params.take_rows(self.rows)
            has_own_weights = params.is_routed or "sample_weight" in params.values
            weights = None if has_own_weights else data.sample_weight
        model = fit_estimator(clone_with_seed(estimator, seed), data.X, data.y, weights, params)
        return make_pipeline(*transformers, model) if transformers else model


def _apply_transformers(transformers: Sequence[Any], data: Dataset) -> Dataset:
    for transformer in transformers:
        data = Dataset.validate(replace(data, X=transformer.transform(data.X)))
    return data


def _has_missing_values(table: Table) -> bool:
    return build_numeric_view(table)[1]


def _is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))
