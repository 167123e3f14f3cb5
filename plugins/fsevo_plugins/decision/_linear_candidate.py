"""The linear candidate: a prefix of the forward selection path, whose size is validated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins._statistics.univariate import estimate_local_fdr
from fsevo_plugins._subset_sizes import MAX_SUBSET_SIZE
from fsevo_plugins.decision._forward_selection import ForwardPath, compute_forward_path
from fsevo_plugins.decision._held_out import FoldModel, HeldOut

_SIZES = (0, 1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, MAX_SUBSET_SIZE)
_MIN_DEFAULT_SIZE = 10
_SIZE_THRESHOLD = 3  # standard errors; up to 19 sizes are tested
_NEGLIGIBLE_FRACTION = 0.06  # of the loss that the default size explains


class LinearCandidate:
    """Selects columns in each fold, and then on all rows at the size that the folds support."""

    def __init__(
        self,
        searcher: fsevo.Searcher,
        folds: Sequence[tuple[np.ndarray, np.ndarray]],
        shrinkage: float,
    ) -> None:
        """Raises `InputError` if a fold's training rows are too few. `folds` may be empty."""
        job, constraints = searcher.job, searcher.constraints
        self._searcher, self._shrinkage = searcher, shrinkage
        classifier = fsevo.plugin("classifier", "linear").for_metric(job.scoring)
        self._model = classifier.build(job.problem.task)
        max_size = min(constraints.max_size, MAX_SUBSET_SIZE, 2 * job.problem.n_rows)
        max_size = max(constraints.min_size, max_size)
        self._sizes: list[int] = np.unique(np.clip(_SIZES, constraints.min_size, max_size)).tolist()
        self.size = self._estimate_default_size()
        self.calibration_slope = 1.0
        self.fold_paths: list[ForwardPath] = []
        if folds:
            models_by_size = zip(*(self._fit_sizes(*fold) for fold in folds), strict=True)
            held_out = {
                size: HeldOut(job, models)
                for size, models in zip(self._sizes, models_by_size, strict=True)
            }
            self.size = self._validate_size(held_out)
            self.calibration_slope = held_out[self.size].calibration_slope

    def run_search(self) -> fsevo.SearchResult:
        """Select on all rows, and score the subset and its shorter prefixes as one generation."""
        path, searcher = self._compute_path(self._searcher, self.size), self._searcher
        subsets = [path.get_units(size) for size in reversed(self._sizes) if size <= self.size]
        if searcher.has_default_model:
            linear = fsevo.plugin("classifier", "linear", calibration_slope=self.calibration_slope)
            searcher = searcher.configure(classifier=linear)
        fixed = _FixedSubsets(subsets, path.importances)
        return searcher.configure(
            encoding="index", filter=fixed, algorithm=fixed, fitness=fixed, initial_subsets=[]
        ).run_search()

    def _compute_path(self, searcher: fsevo.Searcher, max_size: int) -> ForwardPath:
        max_size = min(max_size, MAX_SUBSET_SIZE)
        return compute_forward_path(searcher, max_size, self._shrinkage, self._model.make_scaler())

    def _fit_sizes(self, train: np.ndarray, test: np.ndarray) -> list[FoldModel]:
        """Add one fold's path to `fold_paths`, and return its model of each size."""
        searcher = self._searcher.restrict_rows(train)
        self.fold_paths.append(path := self._compute_path(searcher, self._sizes[-1]))
        problem = searcher.job.problem
        return [self._fit_fold(problem, path.get_columns(size), test) for size in self._sizes]

    def _fit_fold(self, train: fsevo.Problem, columns: fsevo.Subset, test: np.ndarray) -> FoldModel:
        model = type(self._model)(**vars(self._model))
        model.fit(fsevo.take(train.table, columns=columns), train.y, train.sample_weight)
        return FoldModel(model, fsevo.take(self._searcher.job.problem.table, test, columns), test)

    def _estimate_default_size(self) -> int:
        """Return the number of columns that are probably not noise, from 10 to √n_columns."""
        problem, size = self._searcher.job.problem, float(_MIN_DEFAULT_SIZE)
        if min(self._sizes[-1], limit := math.sqrt(problem.n_columns)) > size:
            size = max(size, min(limit, int((estimate_local_fdr(problem) < 0.5).sum())))
        return next((each for each in self._sizes if each >= size), self._sizes[-1])

    def _validate_size(self, held_out: dict[int, HeldOut]) -> int:
        """Keep the default size, unless another is significantly better, or smaller and no worse.

        The size with the lowest held-out loss would vary with the folds' noise, and predict worse.
        """
        losses = {
            size: each.compute_losses(each.calibration_slope) for size, each in held_out.items()
        }
        default = held_out[self.size]
        explained = default.loss_weights @ (default.compute_losses(0) - losses[self.size])
        tolerance = _NEGLIGIBLE_FRACTION * max(explained, 0)

        def compute_upper_bound(size: int) -> float:
            excess = losses[size] - losses[self.size]
            margin = _SIZE_THRESHOLD * default.compute_standard_error(excess)
            return default.loss_weights @ excess + margin - tolerance * (size < self.size)

        return min(self._sizes, key=compute_upper_bound)


@dataclass(frozen=True, eq=False)
class _FixedSubsets:
    """A filter, algorithm and fitness that score `subsets` once, and prefer the largest."""

    subsets: Sequence[np.ndarray]
    column_importances: np.ndarray
    generations: int = 0

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return self.column_importances

    def ask(self, state: Any, toolbox: fsevo.Toolbox) -> list[fsevo.Genome]:
        return [toolbox.space.genome(units) for units in self.subsets]

    def tell(self, state: Any, scored: list[fsevo.Individual], toolbox: fsevo.Toolbox) -> None:
        return None

    def value(self, evaluation: fsevo.Evaluation, units: np.ndarray, space: fsevo.Space) -> float:
        return len(units)
