"""Converts stored predictions to metrics and losses."""

from fsevo.core.loss import (
    compute_decision_margins,
    compute_log_losses,
    compute_pairwise_margins,
    compute_probability_margins,
)
from fsevo.metrics.batch_scoring import (
    NOT_FINITE_MESSAGE,
    PredictionScorer,
    can_score_predictions,
    compute_pairwise_decisions,
    get_final_step,
    make_failed_evaluation,
    warnings_lock,
)
from fsevo.metrics.replay import PredictionReplay, compute_pooled_score
from fsevo.metrics.vectorized import VectorizedMetrics

__all__ = [
    "NOT_FINITE_MESSAGE",
    "PredictionReplay",
    "PredictionScorer",
    "VectorizedMetrics",
    "can_score_predictions",
    "compute_decision_margins",
    "compute_log_losses",
    "compute_pairwise_decisions",
    "compute_pairwise_margins",
    "compute_pooled_score",
    "compute_probability_margins",
    "get_final_step",
    "make_failed_evaluation",
    "warnings_lock",
]
