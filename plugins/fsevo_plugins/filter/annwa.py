from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins._models.mlp.settings import NetworkSettings
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.importances import select_top_columns
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows
from fsevo_plugins._statistics.univariate import compute_f_statistics
lazy from fsevo_plugins._models.mlp.estimators import build_mlp


@fsevo.register("filter", "annwa")
@dataclass(frozen=True)
class WeightAnalysis(NetworkSettings):
    """A column's fraction of the input-to-output gain in trained networks (Vidyavathi)."""

    # Larger initial weights would dominate the learnt ones on a wide table.
    init_range: float = fsevo.field(0.01, "initial weights are uniform within ± this", ge=0)
    learning_rate: float = fsevo.field(0.003, "Adam's step size", ge=0)
    decay: float = fsevo.field(0.03, "the L2 penalty on the weights", ge=0)
    networks: int = fsevo.field(10, "the number of networks that are averaged", ge=1)
    class_weight: str | Mapping[Any, float] | None = fsevo.field("balanced", "as in scikit-learn")
    alpha: float = fsevo.field(1.0, "the cut keeps the top columns with this total", ge=0, le=1)
    max_rows: int = fsevo.field(2000, "the size of the row sample", ge=2)
    max_columns: int = fsevo.field(10_000, "the number of top ANOVA columns to train on", ge=1)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        rows, columns = sample_rows(problem, self.max_rows, rng), np.arange(problem.n_columns)
        if len(columns) > self.max_columns:
            columns = select_top_columns(compute_f_statistics(problem), self.max_columns)
        inputs, starts = encode_inputs(problem, columns, rows)
        settings = {name: getattr(self, name) for name in asdict(NetworkSettings())}
        model = build_mlp(problem.task, **settings, random_state=int(rng.integers(2**32)))
        model.fit(inputs.T, problem.y[rows], normalize_weights(problem)[rows])
        gains = np.maximum.reduceat(model.compute_gains(), starts, axis=1)
        fractions = np.zeros(problem.n_columns)
        fractions[columns] = (gains / gains.sum(axis=1, keepdims=True)).mean(axis=0)
        return fractions

    def cut(self, importances: np.ndarray) -> np.ndarray:
        order = np.argsort(-importances, kind="stable")
        if self.alpha == 1:
            return order
        return order[: np.searchsorted(importances[order].cumsum(), self.alpha) + 1]
