"""Writes report.html, the summary of one run for an analyst."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fsevo import plots
from fsevo.assessment.result import Assessment
from fsevo.assessment.uncertainty import CONFIDENCE
from fsevo.core.tables import Table
from fsevo.reporting.formatting import describe_metric, format_number, format_score
from fsevo.runs.report.page import render_template

# The packages whose version can change a result.
_PACKAGES = ("fsevo", "numpy", "scipy", "pandas", "scikit-learn", "deap", "numba", "torch")
_METRIC_EXPLANATIONS = {
    "balanced_accuracy": "the share of rows classified correctly, with every class counting alike",
    "accuracy": "the share of rows classified correctly",
    "roc_auc": "how often a positive row is ranked above a negative one",
    "r2": "the share of the target's variation that is explained",
}


def write_report(
    path: str | Path,
    selector: Any,
    X: Table,
    y: Any,
    *,
    assessment: Assessment | None = None,
    title: str = "",
    notes: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    command: str | None = None,
    finished: bool = True,
) -> None:
    """Write the report of a selector that was fitted on `X` and `y`, as one HTML file.

    `settings` (by default the selector's parameters) and `command` show how to reproduce the run.
    """
    settings = selector.get_params(deep=False) if settings is None else settings
    versions = {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    page = render_template(
        '{% extends "report.html" %}',
        title=title or "Feature selection",
        selector=selector,
        X=X,
        y=y,
        assessment=assessment,
        columns=plots.ranked_columns(selector, X, assessment),
        metric=describe_metric(selector.metric_, selector.pos_label_),
        format_score=partial(format_score, selector.metric_),
        metric_explanation=_METRIC_EXPLANATIONS.get(selector.metric_),
        confidence=f"{CONFIDENCE:.0%}",
        notes=list(
            dict.fromkeys(
                [
                    *selector.notes_,
                    *selector.decision_.notes,
                    *(assessment.notes if assessment else ()),
                    *notes,
                ]
            )
        ),
        settings=dict(_flatten_settings(settings)),
        versions=versions,
        command=command,
        is_finished=finished and selector.stop_reason_ != "interrupted",
        plots=plots,
        format_number=format_number,
    )
    Path(path).write_text(page, encoding="utf-8")


def _flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten_settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
