"""The report's plots. Each returns a matplotlib figure that is not registered with pyplot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, ScalarFormatter
from scipy.sparse import issparse

from fsevo.assessment.result import Assessment
from fsevo.core.columns import get_column_labels
from fsevo.core.errors import InputError
from fsevo.core.numeric import build_numeric_view
from fsevo.core.scoring import to_display_score
from fsevo.core.tables import Table, take
from fsevo.reporting.formatting import describe_direction, format_metric_name, format_number
from fsevo.reporting.summary import BASELINE_LABELS

ACCENT, GREY, INK, HELD_OUT = "#1f6f8b", "#aab4bd", "#26313a", "#c2571a"

_MAX_COLUMNS = 25
_MAX_HEATMAP_ROWS = 500
_MAX_POINTS = 2000
_MAX_ANNOTATED_CLASSES = 15
_MAX_LABELLED_CLASSES = 30


def create_figure(width: float = 5.6, height: float = 3.2) -> tuple[Figure, Axes]:
    """Return an empty figure and its axes in the report's style. The size is in inches."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=9)
    return figure, axes


def escape_label(text: object, max_length: int = 28) -> str:
    """Return `text` on one line, truncated in the middle, and with mathtext escaped."""
    label = "".join(character if character.isprintable() else " " for character in str(text))
    if len(label) > max_length:
        label = f"{label[: max_length - 9]}…{label[-8:]}"
    return label.replace("$", r"\$")


def ranked_columns(selector: Any, X: Table, assessment: Assessment | None = None) -> pd.DataFrame:
    """Return `name`, `frequency` and `is_included` by selected index, most frequent first."""
    indices = selector.get_support(indices=True)
    table = pd.DataFrame(
        {"name": get_column_labels(X)[indices], "frequency": np.nan}, index=indices
    )
    table["is_included"] = selector.included_[indices]
    if assessment is not None and assessment.frequency is not None:
        table["frequency"] = assessment.frequency.reindex(table.name, fill_value=0).to_numpy()
    return table.iloc[np.lexsort((-selector.importances_[indices], -table.frequency.fillna(0)))]


def scores(assessment: Assessment) -> Figure:
    """Plot the held-out score, its confidence interval and the baselines' scores."""
    names = ["Chosen columns", *(BASELINE_LABELS[name] for name in assessment.baselines)]
    values = np.array([assessment.score, *assessment.baselines.values()])
    low, high = assessment.interval
    figure, axes = create_figure(height=0.6 + 0.32 * len(names))
    # Clip outlying baselines, which would compress the other scores into one point.
    lower_limit = min(low, assessment.baselines.get("chance", low))
    lower_limit -= 2 * (max(high, values.max()) - lower_limit)
    positions = np.arange(len(names))
    sign = to_display_score(assessment.metric, 1)
    low, high = sign * low, sign * high
    clipped, values = sign * values.clip(lower_limit), sign * values
    axes.axvspan(low, high, color=ACCENT, alpha=0.1, linewidth=0)
    axes.plot([low, high], [0, 0], color=ACCENT, linewidth=2.5)
    colors = [ACCENT] + ["#74818c"] * (len(names) - 1)
    axes.scatter(clipped, positions, s=70, c=colors, zorder=3)
    for position, value in enumerate(values):
        weight = "normal" if position else "bold"
        text, transform = format_number(value), axes.get_yaxis_transform()
        axes.text(1.02, position, text, transform=transform, va="center", weight=weight)
    axes.set_yticks(positions, names, fontsize=10)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", color="#e6eaed")
    axes.spines.left.set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    direction = describe_direction(assessment.metric)
    axes.set_xlabel(f"{escape_label(format_metric_name(assessment.metric), 40)} ({direction})")
    return figure


def front(selector: Any, assessment: Assessment | None = None) -> Figure:
    """Plot the best search score against the subset size."""
    figure, axes = create_figure()
    best = selector.front_.sort_values("n_features")
    size, sign = selector.get_support().sum(), to_display_score(selector.metric_, 1)
    axes.plot(
        best.n_features, sign * best.score, "o-", color=GREY, markersize=4, label="Best of its size"
    )
    axes.plot(size, sign * selector.search_score_, "o", color=ACCENT, markersize=9, label="Chosen")
    axes.set_xlabel("Number of columns")
    axes.xaxis.set_major_locator(_make_integer_locator())
    if max(size, best.n_features.max()) > 100 * best.n_features.min():
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    _decorate_search_axes(axes, selector, assessment)
    return figure


def convergence(selector: Any, assessment: Assessment | None = None) -> Figure:
    """Plot the best and the mean search score against the number of evaluations."""
    figure, axes = create_figure()
    history = selector.history_.drop_duplicates("n_evaluations", keep="last")
    marker = "o" if len(history) < 15 else None
    for column, color, label in (
        ("mean_score", GREY, "Generation's mean"),
        ("best_score", ACCENT, "Leading subset"),
    ):
        axes.plot(
            history.n_evaluations,
            to_display_score(selector.metric_, history[column]),
            color=color,
            marker=marker,
            label=label,
        )
    axes.set_xlabel("Subsets tried")
    axes.xaxis.set_major_locator(_make_integer_locator())
    _decorate_search_axes(axes, selector, assessment)
    return figure


def _make_integer_locator() -> MaxNLocator:
    return MaxNLocator(8, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


def _decorate_search_axes(axes: Axes, selector: Any, assessment: Assessment | None) -> None:
    if assessment is not None:
        axes.axhline(
            to_display_score(assessment.metric, assessment.score),
            color=HELD_OUT,
            linestyle="--",
            label="Held-out score",
        )
    axes.set_ylabel(f"Search's {escape_label(format_metric_name(selector.metric_))}")
    axes.margins(y=0.1)
    axes.legend(frameon=False, fontsize=9, ncols=3, loc="lower left", bbox_to_anchor=(-0.03, 1))


def frequency(assessment: Assessment, selected: Any = None) -> Figure:
    """Plot the top selection frequencies over the outer folds. Names not in `selected` are grey.

    For subsets of more than 50 columns, plot a histogram of the frequencies instead.
    """
    if assessment.frequency is None:
        raise InputError("Selection frequency needs outer folds. Assess with cv, such as cv=5.")
    fractions = assessment.frequency[assessment.frequency > 0]
    if assessment.stability is not None:  # the included columns are in every subset
        fractions = fractions[~fractions.index.isin(assessment.included)]
    selected_names = fractions.index if selected is None else pd.Index(selected)
    selected_positions = selected_names.get_indexer(fractions.index)
    is_selected = selected_positions >= 0
    if assessment.n_features > 2 * _MAX_COLUMNS:
        return _plot_frequency_histogram(fractions, is_selected, len(assessment.subsets))
    order = np.lexsort((selected_positions, ~is_selected, -fractions))[:_MAX_COLUMNS]
    figure, axes = create_figure(height=max(1.6, 0.7 + 0.19 * len(order)))
    positions = np.arange(len(order))
    axes.barh(
        positions, fractions.iloc[order], 0.7, color=np.where(is_selected[order], ACCENT, GREY)
    )
    axes.set_yticks(positions, [escape_label(name) for name in fractions.index[order]])
    axes.set(xlim=(0, 1), ylim=(len(order) - 0.4, -0.6), xlabel="Share of repeats that chose it")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    return figure


def _plot_frequency_histogram(
    fractions: pd.Series, is_selected: np.ndarray, fold_count: int
) -> Figure:
    figure, axes = create_figure()
    counts = fractions.to_numpy() * fold_count
    parts, edges = [counts[is_selected], counts[~is_selected]], np.arange(fold_count + 1) + 0.5
    axes.hist(parts, edges.tolist(), stacked=True, color=[ACCENT, GREY], rwidth=0.7)
    axes.xaxis.set_major_locator(_make_integer_locator())
    axes.set(xlabel=f"Times chosen in {fold_count} repeats", ylabel="Number of columns")
    return figure


def confusion(assessment: Assessment) -> Figure:
    """Plot the confusion matrix of the held-out predictions."""
    predictions = assessment.predictions
    codes, classes = pd.factorize(pd.concat([predictions.actual, predictions.predicted]), sort=True)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = create_figure(height=min(2.5 + 0.2 * len(classes), 5))
    colormap = LinearSegmentedColormap.from_list("fraction", ["#f4f7f8", ACCENT])
    axes.imshow(fractions, cmap=colormap, vmin=0, vmax=1, aspect="auto", interpolation="none")
    if len(classes) <= _MAX_ANNOTATED_CLASSES:
        for row, column in np.argwhere((counts > 0) | (len(classes) <= 5)):
            color = "white" if fractions[row, column] > 0.6 else INK
            text = str(counts[row, column])
            axes.text(column, row, text, ha="center", va="center", color=color, in_layout=False)
    positions = np.arange(0, len(classes), 1 + (len(classes) - 1) // _MAX_LABELLED_CLASSES)
    names = [escape_label(name, 20) for name in classes[positions]]
    axes.set_xticks(positions, names, **_get_label_rotation(names))
    axes.set_yticks(positions, names)
    axes.set(xlabel="Predicted class", ylabel="True class")
    _hide_spines_and_ticks(axes)
    return figure


def residuals(assessment: Assessment) -> Figure:
    """Plot each held-out row's residual against its prediction."""
    predictions = assessment.predictions
    predictions = predictions.iloc[_space_indices_evenly(len(predictions), _MAX_POINTS)]
    figure, axes = create_figure()
    axes.axhline(0, color=GREY)
    errors = predictions.actual.astype(float) - predictions.predicted
    axes.plot(predictions.predicted, errors, "o", color=ACCENT, alpha=0.55, markersize=4, mew=0)
    axes.set(xlabel="Predicted value", ylabel="True value minus predicted")
    return figure


def heatmap(selector: Any, X: Table, y: Any, assessment: Assessment | None = None) -> Figure:
    """Plot the standardised values of the first `ranked_columns`, with rows sorted by `y`."""
    columns = ranked_columns(selector, X, assessment)[:_MAX_COLUMNS]
    y = np.ravel(y)
    rows = np.argsort(y, kind="stable")[_space_indices_evenly(len(y), _MAX_HEATMAP_ROWS)]
    X = X.tocsc() if issparse(X) else X
    values, _, _ = build_numeric_view(take(X, rows, columns.index.to_numpy()))
    values = values.toarray() if issparse(values) else values
    std = values.std(axis=0)
    values = (values - values.mean(axis=0)) / np.where(std > 0, std, 1)

    figure, axes = create_figure(11.6, max(2, 0.9 + 0.2 * len(columns)))
    image = axes.imshow(
        values.T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none"
    )
    colorbar = figure.colorbar(image, ticks=[-2, 0, 2], pad=0.015, aspect=6 + len(columns))
    colorbar.set_ticklabels(["low", "mean", "high"], fontsize=9)
    colorbar.outline.set_visible(False)
    axes.set_yticks(np.arange(len(columns)), [escape_label(name) for name in columns.name])
    if selector.task_ == "classification":
        classes, starts, sizes = np.unique(y[rows], return_index=True, return_counts=True)
        axes.vlines(starts[1:] - 0.5, -0.5, len(columns) - 0.5, color=INK, linewidth=1)
        is_labelled = sizes >= len(rows) / (2 * _MAX_LABELLED_CLASSES)
        names = [escape_label(name, 20) for name in classes[is_labelled]]
        axes.set_xticks(
            (starts + (sizes - 1) / 2)[is_labelled], names, **_get_label_rotation(names, 90)
        )
        axes.set_xlabel("Rows, by class")
    else:
        positions = _space_indices_evenly(len(rows), 7)
        axes.set_xticks(positions, [f"{value:.3g}" for value in y[rows][positions]])
        axes.set_xlabel("Rows, by the target's value")
    _hide_spines_and_ticks(axes)
    return figure


def _space_indices_evenly(count: int, max_count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(int)


def _get_label_rotation(names: list[str], max_characters: int = 50) -> dict[str, Any]:
    """Return the text properties that rotate tick labels if they would overlap."""
    is_crowded = len(names) * max(map(len, names), default=0) > max_characters
    return {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}


def _hide_spines_and_ticks(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
