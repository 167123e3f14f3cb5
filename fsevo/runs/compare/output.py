"""Formats a comparison as text, CSV, LaTeX and HTML."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import color_sequences
from matplotlib.figure import Figure

from fsevo.core.scoring import to_display_score
from fsevo.plots import create_figure, escape_label
from fsevo.reporting.formatting import describe_metric, format_number
from fsevo.runs.compare import ranking
from fsevo.runs.compare.comparison import Comparison
from fsevo.runs.csv_output import write_csv
from fsevo.runs.directory import HISTORY, write_atomically, write_text
from fsevo.runs.report import render_template

SELECTION_BIAS_WARNING = (
    "The winner of many comparisons is itself optimistic: it was picked on these held-out scores, "
    "so part of its lead is selection bias. Confirm it on new rows."
)

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # LaTeX parses these as options of \\
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"²": "$^2$"}
)


@dataclass(frozen=True, eq=False)
class Section:
    """One table, with its cells formatted as strings."""

    caption: str
    cells: pd.DataFrame
    notes: tuple[str, ...] = ()


def format_table(comparison: Comparison) -> str:
    blocks = [
        "\n".join([section.caption, "", section.cells.to_string(index=False), *section.notes])
        for section in _build_sections(comparison)
    ]
    return "\n\n".join([*blocks, "\n".join(_list_warnings(comparison))]).strip()


def write_comparison(comparison: Comparison, output_directory: Path) -> list[Path]:
    """Write compare.csv, .tex and .html, and two more CSV files if ranked. Return their paths."""
    tables = {"compare.csv": comparison.table.drop(columns="method")}
    if comparison.is_ranked:
        tables["compare_sets.csv"] = comparison.scores.reset_index()
        tables["compare_pairs.csv"] = ranking.compare_pairs(comparison.scores)
    for name, table in tables.items():
        with write_atomically(output_directory / name) as temporary_path:
            write_csv(table, temporary_path)
    sections, warnings = _build_sections(comparison), _list_warnings(comparison)
    pages = {
        "compare.tex": "\n".join(_format_latex(section, warnings) for section in sections),
        "compare.html": render_template(
            files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
            title="Comparison",
            sections=sections,
            warnings=warnings,
            convergence_figures={
                name: _plot_convergence(runs, escape_label(" / ".join(comparison.keys), 90))
                for name, runs in comparison.runs.groupby("set", sort=False)
            },
        ),
    }
    for name, text in pages.items():
        write_text(output_directory / name, text)
    return [output_directory / name for name in (*tables, *pages)]


def _list_warnings(comparison: Comparison) -> list[str]:
    return comparison.warnings + [SELECTION_BIAS_WARNING] * (comparison.table.method.nunique() > 1)


def _build_sections(comparison: Comparison) -> list[Section]:
    table = comparison.table
    scores = pd.Series(
        map(
            _format_mean_and_std,
            map(to_display_score, table.metric, table.heldout_mean, strict=True),
            table.heldout_sd,
            strict=True,
        ),
        table.index,
    )
    varying = [key for key in ("set", "metric", "positive_class") if table[key].nunique() > 1]
    cells = table[[*varying, *comparison.keys]].assign(
        **{"held-out": scores},
        runs=table.runs.astype(str),
        size=_format_decimals(table.n_features, 1),
        stability=_format_decimals(table.stability, 2),
        evaluations=_format_decimals(table.n_evaluations, 0),
        seconds=_format_decimals(table.search_seconds, 1),
    )
    labels = table.positive_class.dropna().unique()
    pos_label = labels[0] if len(labels) == 1 else None
    metric = "score" if "metric" in varying else describe_metric(table.metric.iloc[0], pos_label)
    dataset_suffix = "" if "set" in varying else f" on {table['set'].iloc[0]}"
    caption = f"Held-out {metric}{dataset_suffix}: mean ± standard deviation over seeds."
    overview = Section(caption, cells)
    return [overview, *(_build_rank_sections(comparison, scores) if comparison.is_ranked else ())]


def _build_rank_sections(comparison: Comparison, score_cells: pd.Series) -> list[Section]:
    scores, table = comparison.scores, comparison.table
    by_set = table.assign(cell=score_cells).pivot(index="set", columns="method", values="cell")
    by_set = by_set.loc[scores.index, scores.columns]
    ranks = _format_decimals(ranking.compute_mean_ranks(scores), 2).rename("mean rank").to_frame().T
    by_set = pd.concat([by_set, ranks]).rename_axis(index="set", columns=None).reset_index()
    p_value = ranking.compute_friedman_p_value(scores)
    friedman_notes = (
        () if p_value is None else (f"Friedman's test that all rank alike: p = {p_value:.3g}.",)
    )

    pairs = ranking.compare_pairs(scores)
    notes = []
    # Winning on every one of n sets has a two-sided p of 2 / 2^n.
    if len(scores) < (min_set_count := int(np.ceil(np.log2(2 * len(pairs) / 0.05)))):
        notes.append(f"Too few sets for any p below 0.05: that takes {min_set_count} or more.")
    if table.metric[table["set"].isin(scores.index)].nunique() > 1:
        notes.append("The sets have different metrics, which Wilcoxon's test pools.")
    cells = pairs.drop(columns=["p", "p_holm"]).astype(str)
    cells["p (Holm)"] = pairs.p_holm.map("{:.3g}".format)
    return [
        Section(f"Sets by {' / '.join(comparison.keys)}. Rank 1 is best.", by_set, friedman_notes),
        Section(
            "Sets won, tied and lost, with Wilcoxon's signed-rank test over the sets and Holm's "
            "correction over the pairs.",
            cells,
            tuple(notes),
        ),
    ]


def _format_mean_and_std(mean: float, std: float) -> str:
    if np.isnan(mean):
        return "-"
    std_format = ".3f" if abs(mean) >= 0.01 else ".2g"
    return format_number(mean) if np.isnan(std) else f"{format_number(mean)} ± {std:{std_format}}"


def _format_decimals(values: pd.Series, decimals: int) -> pd.Series:
    return values.map(lambda value: "-" if np.isnan(value) else f"{value:.{decimals}f}")


def _format_latex(section: Section, warnings: list[str]) -> str:
    def escape_latex(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX_ESCAPES)

    cells = section.cells.map(escape_latex).rename(columns=escape_latex)
    caption = escape_latex(" ".join([section.caption, *section.notes, *warnings]))
    return cells.to_latex(index=False, caption=caption)


def _plot_convergence(runs: pd.DataFrame, title: str) -> Figure:
    """Plot each method's best search score against evaluations, averaged over its seeds."""
    methods = runs.groupby("method", sort=False)
    figure, axes = create_figure(7.0, 3.2 + 0.19 * methods.ngroups)
    line_styles, colors = zip(
        *product(("-", "--", ":", "-."), color_sequences["tab10"]), strict=True
    )
    axes.set_prop_cycle(linestyle=line_styles, color=colors)
    for method, directories in methods.directory:
        histories = [pd.read_csv(directory / HISTORY) for directory in directories]
        best_scores = [history.groupby("n_evaluations").best_score.last() for history in histories]
        # A seed that stopped early keeps its last score.
        mean = pd.concat(best_scores, axis=1).sort_index().ffill().dropna().mean(axis=1)
        label, mean = escape_label(method, 90), mean * to_display_score(runs.metric.iloc[0], 1.0)
        axes.step(mean.index, mean, where="post", marker=".", markevery=[-1], label=label)
    axes.set(xlabel="Subsets scored", ylabel="Search score (optimistic)")
    figure.legend(
        loc="outside lower left", title=title, alignment="left", frameon=False, fontsize=8
    )
    return figure
