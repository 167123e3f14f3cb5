"""Metric names and scores, as the summary, the plots and the reports show them."""

from typing import Any

from fsevo.core.scoring import to_display_score


def format_metric_name(metric: str) -> str:
    """Return the display name of a scikit-learn metric."""
    words = {"r2": "R²", "roc": "ROC", "auc": "AUC", "f1": "F1", "brier": "Brier"}
    metric = metric.removeprefix("neg_").replace("root_mean_squared_error", "RMSE")
    return " ".join(words.get(word, word) for word in metric.split("_"))


def describe_metric(metric: str, pos_label: Any) -> str:
    positive = "" if pos_label is None else f" (positive class: {pos_label})"
    return format_metric_name(metric) + positive


def format_score(metric: str, score: float) -> str:
    """Return a score as it is reported: an error is positive, though scikit-learn negates it."""
    return format_number(to_display_score(metric, score))


def describe_direction(metric: str) -> str:
    return "higher is better" if to_display_score(metric, 1) > 0 else "lower is better"


def format_number(score: float) -> str:
    """Return `score` with three decimals, or two significant digits if very small or large."""
    score = round(score, 14) + 0.0  # so that rounding error around zero shows as zero
    return f"{score:.3f}" if score == 0 or 0.01 <= abs(score) < 1e6 else f"{score:.2g}"
