"""The scikit-learn transformer."""

import logging
import time
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fsevo.core.columns import Columns
from fsevo.core.dataset import Dataset
from fsevo.core.decision import Choice
from fsevo.core.errors import ExcludedColumnWarning
from fsevo.core.evaluation import Scoring
from fsevo.core.fingerprints import compute_fingerprints
from fsevo.core.folds import is_fold_count
from fsevo.core.routing import make_router
from fsevo.core.scoring import get_metric_name
from fsevo.executors import make_executor
from fsevo.search import estimators
from fsevo.search.config import build_plan
from fsevo.search.journal import Journal
from fsevo.search.loop import Callback
from fsevo.search.plan import (
    Plan,
)
from fsevo.search.runner import SearchRunner

log = logging.getLogger(__name__)

# These affect where and how a search runs, but not its result.
_EXECUTION_PARAMETERS = {"executor", "n_jobs", "verbose", "journal", "callbacks", "max_time"}


class EvolutionarySelector(SelectorMixin, BaseEstimator):
    """Selects the columns that predict the target best, by evolutionary search.

    Parameters
    ----------
    estimator : estimator, Pipeline, classifier plugin or its name
        The model that subsets are chosen for. None is the built-in linear or kernel model,
        whichever the decision chooses.
    task : "auto", "classification" or "regression"
        "auto" follows the estimator, or else the target's values.
    scoring : scikit-learn scorer or its name
        None is balanced accuracy, or R² for regression.
    pos_label : class label
        The positive one of two classes, for F1, recall and their like. None is 1, or else the last
        in sorted order.
    cv : number of folds, splitter or list of folds
        The search's own validation. None is 5 shuffled folds that keep groups whole, or
        leave-one-out where the model has it in closed form.
    min_features, max_features : int
        Limits on the number of columns. The search chooses the size between them.
    include : list of column labels or positions
        Columns that every subset has.
    feature_groups : list of lists of column labels or positions
        Columns that are chosen together or not at all.
    costs, max_cost : a number for each column, and a number
        No subset's costs add up to more than `max_cost`.
    encoding, algorithm, filter, initializer, selection, crossover, mutation, fitness, evaluator
        Plugins, by name or as instances. "auto" is the default recipe's. None is the encoding's
        own crossover and mutation, and the fastest evaluator that takes the estimator.
    decision : decision plugin or its name
        How the result is chosen. None is "validated", or "fittest" if an encoding, algorithm,
        filter, initializer, selection, crossover, mutation or fitness is given.
    initial_subsets : list of lists of column labels or positions
        Subsets for the first generation.
    max_evaluations : int, None or "auto"
        Each search's budget, in distinct subsets. "auto" is 2,000, or 4,000 for the built-in
        model on up to 250 rows.
    max_time : float or None
        Seconds after which the search stops. The result then depends on the clock.
    patience : int or None
        Generations without improvement after which the search stops.
    callbacks : list of functions
        Each gets a `Progress` after every generation of the search that gives the result, and
        returns True to stop.
    executor : "local", "scoop" or an executor
        Where subsets are scored.
    journal : path
        A file that records every evaluation. If it exists, the search resumes from it.
    n_jobs : int or None
        Workers; None is one, and -1 is one for each core. The result doesn't depend on it.
    random_state : int, generator or None
        Determines the folds and the search.
    verbose : int
        1 shows a progress bar.

    Attributes
    ----------
    support_ : for each column, whether it was chosen
    included_ : for each column, whether `include` forced it
    pos_label_ : the positive class, if one was named or the metric needs one
    notes_ : what was inferred about ids, dates and dependent rows
    estimator_ : the model, refitted on the chosen columns
    decision_ : a `Choice`: the `candidate` that won, its `explanation` and `validation_scores`
    search_score_ : the chosen subset's score in the search; optimistic, so report `assess`'s
    front_ : DataFrame of the subsets that no other beats on both size and score
    history_ : DataFrame with a row for each generation
    importances_ : the filter's number for each column
    n_evaluations_, search_time_, stop_reason_, task_, scoring_, metric_, evaluator_ : how it ran
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        task: str = "auto",
        scoring: Scoring = None,
        pos_label: Any = None,
        cv: Any = None,
        min_features: int = 1,
        max_features: int | None = None,
        include: Sequence[int | str] | None = None,
        feature_groups: Sequence[Sequence[int | str]] | None = None,
        costs: Any = None,
        max_cost: float | None = None,
        encoding: Any = "auto",
        algorithm: Any = "auto",
        filter: Any = "auto",
        initializer: Any = "auto",
        selection: Any = "auto",
        crossover: Any = None,
        mutation: Any = None,
        fitness: Any = "auto",
        evaluator: Any = None,
        decision: Any = None,
        initial_subsets: Sequence[Sequence[int | str]] | None = None,
        max_evaluations: int | Literal["auto"] | None = "auto",
        max_time: float | None = None,
        patience: int | None = 20,
        callbacks: Sequence[Callback] | None = None,
        executor: Any = "local",
        journal: str | Path | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.task = task
        self.scoring = scoring
        self.pos_label = pos_label
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.include = include
        self.feature_groups = feature_groups
        self.costs = costs
        self.max_cost = max_cost
        self.encoding = encoding
        self.algorithm = algorithm
        self.filter = filter
        self.initializer = initializer
        self.selection = selection
        self.crossover = crossover
        self.mutation = mutation
        self.fitness = fitness
        self.evaluator = evaluator
        self.decision = decision
        self.initial_subsets = initial_subsets
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.patience = patience
        self.callbacks = callbacks
        self.executor = executor
        self.journal = journal
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Search for the best subset. `params` go to each fit of the estimator.

        On Ctrl-C the best so far is kept, without `estimator_`.
        """
        return self.fit_plan(self.plan(X, y, groups, sample_weight, **params))

    def fit_plan(self, plan: Plan) -> Self:
        """Fit with the result of this selector's `plan`, which is not validated again."""
        started = time.monotonic()
        job, problem = plan.job, plan.job.problem
        validate_data(self, problem.table, skip_check_array=True)
        self.__dict__.pop("support_", None)  # a failed fit must not leave the previous fit's result
        self.task_, self.scoring_ = problem.task, job.scoring
        self.metric_, self.pos_label_ = get_metric_name(job.scoring), job.pos_label
        self._store_columns(plan)
        with ExitStack() as stack:
            journal = (
                stack.enter_context(closing(self._open_journal(plan))) if self.journal else None
            )
            executor = stack.enter_context(make_executor(self.executor, self.n_jobs))
            runner = SearchRunner(plan, executor, journal, self._list_callbacks(), self.verbose > 0)
            try:
                choice = runner.run_decision()
            except KeyboardInterrupt:
                if (unfinished := runner.get_interrupted_choice()) is not None:
                    self._store_choice(unfinished, started + runner.state.loading_seconds)
                raise
            self._store_choice(choice, started + runner.state.loading_seconds)
            final = runner.configure(classifier=choice.result.classifier)
            self.estimator_ = final.fit_model(choice.result.columns)
        return self

    def plan(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Plan:
        """Validate the data and every setting, without searching. Raises `InputError`."""
        data = Dataset(X, y, groups, sample_weight=sample_weight)
        allows_nan = get_tags(self).input_tags.allow_nan
        return build_plan(self.get_params(deep=False), data, params, allows_nan)

    def _list_callbacks(self) -> list[Callback]:
        return [self.callbacks] if callable(self.callbacks) else list(self.callbacks or [])

    def _open_journal(self, plan: Plan) -> Journal:
        assert self.journal is not None
        settings = {
            k: v for k, v in self.get_params(deep=False).items() if k not in _EXECUTION_PARAMETERS
        }
        settings.update(estimator=plan.job.estimator, random_state=plan.job.seed)
        plugins = {**plan.plugins, "evaluator": plan.evaluator}
        return Journal(
            self.journal, plan.job.seed, compute_fingerprints(plan.job.problem, settings, plugins)
        )

    def _store_columns(self, plan: Plan) -> None:
        columns, structure = Columns(plan.job.problem.table), plan.structure
        self._labels, self._has_numeric_labels = columns.labels, columns.has_numeric_labels
        self.included_ = np.isin(np.arange(columns.count), plan.constraints.included)
        self.notes_ = list(structure.column_notes)
        for note in self.notes_:
            warnings.warn(note, ExcludedColumnWarning, stacklevel=3)
        if structure.row_note is not None and is_fold_count(self.cv):
            self.notes_.append(structure.row_note)
            log.info(structure.row_note)

    def _store_choice(self, choice: Choice, started: float) -> None:
        result = choice.result
        if failures := result.failures:
            log.warning(
                "%d of %d subsets failed and were passed over. The first cause: %s",
                *(len(failures), result.evaluation_count, str(failures[0]).partition("\n")[0]),
            )
        self.decision_ = choice
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[result.columns] = True
        self.search_score_ = result.score
        self.importances_ = result.importances
        self.n_evaluations_ = result.evaluation_count
        self.stop_reason_ = result.stop_reason
        self.evaluator_ = result.evaluator_name
        self.search_time_ = time.monotonic() - started
        self.estimator_ = None
        names = self._labels
        self.front_ = pd.DataFrame(
            [(len(columns), score, names[columns].tolist()) for columns, score in result.front],
            columns=["n_features", "score", "features"],
        )
        self.history_ = pd.DataFrame(
            [
                (
                    progress.generation,
                    progress.n_evaluations,
                    progress.best_score,
                    progress.mean_score,
                    len(progress.best_columns),
                )
                for progress in result.history
            ],
            columns=["generation", "n_evaluations", "best_score", "mean_score", "n_features"],
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the chosen columns' names. A frame's numeric labels are returned as they are."""
        names = super().get_feature_names_out(input_features)
        if input_features is None and self._has_numeric_labels:
            return self._labels[self.support_].to_numpy(dtype=object)
        return names

    def get_metadata_routing(self) -> Any:
        """Route the selector's own metadata, and the fit parameters that its estimator requests."""
        if not estimators.is_estimator(self.estimator):
            return super().get_metadata_routing()
        return make_router(self, self.estimator).add_self_request(self)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        if estimators.has_reliable_tags(self.estimator):
            own = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        return tags
