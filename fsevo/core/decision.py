"""The argument and the result of a `decision` plugin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from fsevo.core.constraints import Constraints
from fsevo.core.evaluation import Job, Subset
from fsevo.core.tables import Fold

SINGLE_CANDIDATE = "fittest"  # the candidate's name where there was no competition


@dataclass(frozen=True)
class Progress:
    """A callback's argument after each generation. Its scores are the search's, so optimistic."""

    generation: int
    n_evaluations: int
    best_score: float  # of the fittest subset so far
    mean_score: float  # over this generation
    best_columns: Subset
    fraction_done: float


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The outcome of one search. Its scores are the search's: optimistic."""

    columns: Subset  # the fittest subset; empty if no subset could be scored
    score: float
    error: BaseException | None  # why no subset could be scored
    classifier: Any  # the plugin of the model to refit, or None for the user's estimator object
    importances: np.ndarray  # (n_columns,)
    front: Sequence[tuple[Subset, float]]
    history: Sequence[Progress]
    evaluation_count: int
    failures: Sequence[BaseException]
    stop_reason: str
    evaluator_name: str


@dataclass(frozen=True, eq=False)
class Choice:
    """The search result that a fit returns, and the reason."""

    result: SearchResult  # of a search on all the training rows
    candidate: str = SINGLE_CANDIDATE
    explanation: str = ""  # for the summary and the report
    validation_scores: Mapping[str, float] = field(default_factory=dict)  # by candidate
    notes: Sequence[str] = ()  # limitations, also reported for the outer folds


class Searcher(Protocol):
    """The configured search on some of the training rows. It has no access to held-out rows."""

    @property
    def job(self) -> Job: ...

    @property
    def constraints(self) -> Constraints: ...

    @property
    def max_evaluations(self) -> int | None: ...

    @property
    def max_time(self) -> float | None: ...

    @property
    def has_default_model(self) -> bool:
        """Whether the user gave no estimator, so that a decision may choose the classifier."""

    def split_rows(self, fold_count: int) -> list[Fold]:
        """Return up to `fold_count` folds that keep together the rows that `groups` and `cv` do."""

    def restrict_rows(self, rows: np.ndarray) -> Self:
        """Return this search on `rows` alone. Raises `InputError` if they are too few."""

    def configure(self, **settings: Any) -> Self:
        """Return this search with other plugins (by kind), budgets or `initial_subsets`."""

    def run_search(self, is_final: bool = False) -> SearchResult:
        """Run the filter and the search. The user's callbacks follow a search that `is_final`."""

    def fit_model(self, columns: Subset) -> Any:
        """Return the estimator, fitted on `columns` of this search's rows."""
