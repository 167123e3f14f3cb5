from dataclasses import dataclass

import numpy as np

import fsevo
from fsevo_plugins._statistics.encoding import encode_inputs
from fsevo_plugins._statistics.importances import rank_selected_first, select_top_columns
from fsevo_plugins._statistics.standardization import normalize_inputs
from fsevo_plugins._statistics.subsampling import normalize_weights, sample_rows
from fsevo_plugins._statistics.univariate import compute_f_statistics

_MIN_REDUNDANCY = 1e-3


@fsevo.register("filter", "mrmr")
@dataclass(frozen=True)
class MinimumRedundancy:
    """Minimum redundancy, maximum relevance, with the F-test correlation quotient.

    It greedily selects the column with the largest F statistic over its mean correlation with the
    selected ones. The other columns follow by the same quotient.
    """

    picks: int = fsevo.field(100, "the number of greedy steps", ge=1)
    max_rows: int = fsevo.field(2000, "the size of the row sample for correlations", ge=2)
    max_columns: int = fsevo.field(10_000, "the number of top ANOVA columns to correlate", ge=1)

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        relevance = compute_f_statistics(problem)
        rows = sample_rows(problem, self.max_rows, rng)
        columns = select_top_columns(relevance, self.max_columns)
        inputs, starts = encode_inputs(problem, columns, rows)
        normalize_inputs(inputs, normalize_weights(problem)[rows])
        ends = [*starts[1:], len(inputs)]

        selected: list[int] = []
        quotient, redundancy = relevance[columns], np.zeros(len(columns))
        while len(selected) < self.picks and quotient.max() > 0:
            selected.append(best := int(quotient.argmax()))
            correlations = abs(inputs[starts[best] : ends[best]] @ inputs.T).max(axis=0)
            redundancy += np.maximum.reduceat(correlations, starts)
            quotient = relevance[columns] / np.maximum(redundancy / len(selected), _MIN_REDUNDANCY)
            quotient[selected] = 0

        # No correlation exceeds 1, so `columns` still rank above the others.
        relevance[columns] = quotient
        return rank_selected_first(columns[selected].tolist(), relevance)
