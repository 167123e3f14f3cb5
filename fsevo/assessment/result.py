"""The result of `assess`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsevo.assessment.splits import Method
from fsevo.assessment.uncertainty import CONFIDENCE
from fsevo.core.scoring import to_display_score
from fsevo.reporting.summary import (
    describe_scored_rows,
    describe_stability,
    format_summary,
    format_verdict,
)

_TOLERANCE = 1e-9  # a smaller difference is rounding error


class Comparison(NamedTuple):
    """The selection against the strongest baseline, on the same held-out rows."""

    baseline: str  # a key of `Assessment.baselines`
    difference: float  # the selection's score minus the baseline's
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Assessment:
    """The held-out score of a selection procedure and of its baselines. Higher is better."""

    metric: str
    method: Method
    score: float
    interval: tuple[float, float]
    baselines: dict[str, float]  # by name; `notes` explains each absent one
    stability: float | None  # None, like `frequency`, without at least two outer folds
    n_features: float  # the mean size of the subsets that were scored
    n_rows: int  # the number of rows that were scored
    fold_scores: list[float] = field(repr=False)  # one pooled score if the folds are small
    frequency: pd.Series | None = field(repr=False)  # each column's selection frequency
    subsets: list[list[Any]] = field(repr=False)  # each outer fold's columns
    predictions: pd.DataFrame = field(repr=False)  # row, fold, actual, predicted
    kept_out: list[Any] = field(repr=False)  # excluded test rows, by id or by number from 1
    notes: list[str] = field(repr=False)
    comparison: Comparison | None = None  # None if only `chance` could be scored
    candidates: list[str] = field(default_factory=list, repr=False)  # each scored fit's winner
    pos_label: Any = None
    included: list[Any] = field(default_factory=list, repr=False)  # columns that `include` forced

    @property
    def source(self) -> str:
        """A phrase that names the rows that were scored."""
        return describe_scored_rows(self.method, self.n_rows, len(self.subsets))

    @property
    def display_interval(self) -> list[float]:
        return sorted(to_display_score(self.metric, bound) for bound in self.interval)

    @property
    def beats_chance(self) -> bool:
        return self.interval[0] > self.baselines.get("chance", -np.inf)

    @property
    def beats_baselines(self) -> bool:
        """Whether the paired interval against the strongest baseline is above zero."""
        return self.comparison is not None and self.comparison.interval[0] > _TOLERANCE

    @property
    def is_outperformed(self) -> bool:
        """Whether the paired interval against the strongest baseline is below zero."""
        return self.comparison is not None and self.comparison.interval[1] < -_TOLERANCE

    @property
    def verdict(self) -> str:
        """Sentences that compare the selection with chance and with the strongest baseline."""
        return format_verdict(self, CONFIDENCE)

    @property
    def trust(self) -> str:
        """A sentence that interprets `stability`."""
        return describe_stability(self.stability, is_repeated=self.frequency is not None)

    def summary(self) -> str:
        """Return a few lines of plain text."""
        return format_summary(self, CONFIDENCE)

    def to_dict(self) -> dict[str, Any]:
        """Return JSON-serializable values. `frequency` omits the columns that no fold selected."""
        frequency = None
        if self.frequency is not None:
            ranked = self.frequency[self.frequency > 0].sort_values(ascending=False, kind="stable")
            frequency = {str(label): fraction for label, fraction in ranked.items()}
        return {
            "metric": self.metric,
            "positive_class": self.pos_label,
            "included": [str(name) for name in self.included],
            "method": self.method,
            "score": self.score,
            "interval": list(self.interval),
            "confidence": CONFIDENCE,
            "baselines": dict(self.baselines),
            "comparison": self.comparison and self.comparison._asdict(),
            "candidates": self.candidates,
            "verdict": self.verdict,
            "stability": self.stability,
            "n_features": self.n_features,
            "n_rows": self.n_rows,
            "fold_scores": self.fold_scores,
            "frequency": frequency,
            "subsets": [[str(name) for name in subset] for subset in self.subsets],
            "kept_out": [str(name) for name in self.kept_out],
            "notes": self.notes,
        }
