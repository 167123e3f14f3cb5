"""Group runs by data set and configuration, and warn where they are not comparable."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fsevo.core.errors import InputError
from fsevo.runs.directory import RunDirectory, find_runs, format_command
from fsevo.runs.formatting import format_value
from fsevo.runs.origin import DATA_FINGERPRINT_KEY, flatten_settings

_SEED_KEYS = ["seed", "assess.seed"]  # runs that differ only in these replicate one configuration
_FOLD_KEYS = ["assess", "assess.cv", "assess.seed"]
_MAX_BUDGET_RATIO = 1.05
_MISSING = "-"


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: pd.DataFrame  # one row per run: its `set`, `method`, `directory` and results
    keys: list[str]  # the settings that distinguish configurations; their values name a method
    table: pd.DataFrame  # one row per data set and configuration
    scores: pd.DataFrame  # (n_sets, n_methods) mean held-out scores, where all are comparable
    warnings: list[str]

    @property
    def is_ranked(self) -> bool:
        return min(self.scores.shape) > 1


def compare_runs(directories: Sequence[Path]) -> Comparison:
    """Compare the finished runs in `directories` and their subdirectories."""
    all_runs = {run.path.resolve(): run for path in directories for run in find_runs(path)}.values()
    finished = [run for run in all_runs if run.is_finished()]
    if not finished:
        hint = "Pass the directory of a sweep"
        if all_runs:
            hint = f"Run `{format_command('resume', directories[0])}`"
        raise InputError(f"There is no finished run in {', '.join(map(str, directories))}. {hint}.")

    runs = pd.DataFrame(map(_read_run_record, finished))
    settings = pd.DataFrame(
        {key: format_value(value) for key, value in flatten_settings(run.read_settings()).items()}
        for run in finished
    ).fillna(_MISSING)
    data_keys = [key for key in settings if key == "data" or key.startswith("data.")]
    runs["set"] = _make_dataset_names(runs, settings[data_keys])
    method_settings = settings.drop(columns=[*data_keys, *_SEED_KEYS, "plugins"])
    override_keys = {key for run in finished for key in run.read_origin()["overrides"]}
    keys = _find_distinguishing_keys(method_settings, runs["set"], override_keys)
    runs["method"] = [" / ".join(values) or "all runs" for values in settings[keys].to_numpy()]
    runs["folds"] = _format_labels(settings, _FOLD_KEYS)

    warnings = []
    if unfinished_count := len(all_runs) - len(finished):
        warnings.append(
            f"Left out, as unfinished or failed: {unfinished_count} of {len(all_runs)} runs."
        )
    is_duplicate = pd.concat([runs[["set", "method"]], settings[_SEED_KEYS]], axis=1).duplicated()
    if is_duplicate.any():
        warnings.append(f"Left out, as repeats with the same seeds: {is_duplicate.sum()} runs.")
    runs = pd.concat([runs, settings[keys].add_prefix("key:")], axis=1)[~is_duplicate]

    table = _aggregate_runs(runs, keys)
    has_one_metric = table.groupby("set").metric.transform("nunique") == 1
    scores = table[has_one_metric].pivot(index="set", columns="method", values="heldout_mean")
    scores = scores.reindex(index=table["set"].unique(), columns=table.method.unique())
    if min(scores.shape) > 1 and (unranked := ", ".join(scores.index[scores.isna().any(axis=1)])):
        warnings.append(f"Not ranked, without a comparable score from each method: {unranked}.")
    warnings += _generate_comparability_warnings(runs, table)
    return Comparison(runs, keys, table, scores.dropna(), warnings)


def _read_run_record(run: RunDirectory) -> dict[str, object]:
    result = run.read_result()
    assessment = result["assessment"] or {}
    return {
        "directory": run.path,
        "name": result["data"]["name"],
        "fingerprint": run.read_origin()["fingerprints"][DATA_FINGERPRINT_KEY][:8],
        "metric": result["metric"],
        "positive_class": result["positive_class"],
        "heldout": assessment.get("score", float("nan")),
        "n_features": len(result["selected"]),
        "stability": float("nan") if (value := assessment.get("stability")) is None else value,
        "n_evaluations": result["n_evaluations"],
        # A resumed search replays its journal, so its duration is not comparable.
        "search_seconds": float("nan") if result["resumed"] else result["search_seconds"],
    }


def _make_dataset_names(runs: pd.DataFrame, data_settings: pd.DataFrame) -> pd.Series:
    """Return each run's data set name, with the settings that distinguish equally named sets."""
    fingerprints = runs.fingerprint.to_numpy()
    data_settings = (
        data_settings.assign(contents=fingerprints).groupby(fingerprints).transform("first")
    )
    names = runs["name"].groupby(fingerprints).transform("first")
    for name, same_name in data_settings.groupby(names):
        if keys := _find_distinguishing_keys(same_name, names[same_name.index], override_keys=()):
            names[same_name.index] = f"{name} " + _format_labels(same_name, keys)
    return names


def _find_distinguishing_keys(
    settings: pd.DataFrame, dataset_names: pd.Series, override_keys: Iterable[str]
) -> list[str]:
    """Return the `override_keys` that vary on a data set, and others needed to distinguish runs.

    Switching a plugin or an experiment changes many settings, of which one is sufficient.
    """
    varying_keys = [
        key for key in settings if settings[key].groupby(dataset_names).nunique().max() > 1
    ]
    keys = [key for key in varying_keys if key in override_keys]

    def count_groups(group_keys: list[str]) -> int:
        return settings.groupby([dataset_names, *group_keys]).ngroups

    for key in varying_keys:
        if count_groups([*keys, key]) > count_groups(keys):
            keys.append(key)
    return keys


def _format_labels(settings: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    labels = (
        " ".join(f"{key}={row[key]}" for key in keys if row[key] != _MISSING)
        for _, row in settings.iterrows()
    )
    return pd.Series(labels, settings.index)


def _aggregate_runs(runs: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    table = runs.groupby(["set", "method"], sort=False, as_index=False).agg(
        **{key: (f"key:{key}", "first") for key in keys},
        metric=("metric", "first"),
        positive_class=("positive_class", "first"),
        runs=("heldout", "size"),
        heldout_mean=("heldout", "mean"),
        heldout_sd=("heldout", "std"),
        **{
            column: (column, "mean")
            for column in ("n_features", "stability", "n_evaluations", "search_seconds")
        },
    )
    return pd.concat(rows for _, rows in table.groupby("set", sort=False))


def _generate_comparability_warnings(runs: pd.DataFrame, table: pd.DataFrame) -> Iterator[str]:
    for name, rows in table.groupby("set", sort=False):
        min_budget, max_budget = rows.n_evaluations.min(), rows.n_evaluations.max()
        if max_budget > _MAX_BUDGET_RATIO * min_budget:
            yield (
                f"Unequal budgets on {name}: from {min_budget:,.0f} to {max_budget:,.0f} "
                "evaluations a run. To equalise them, give one max_evaluations that all reach, "
                "patience=null and decision=fittest."
            )
        if rows.metric.nunique() > 1:
            yield f"Different metrics on {name}: its scores can't be compared."
        if runs[runs["set"] == name].groupby("method").folds.agg(frozenset).nunique() > 1:
            yield f"Different folds on {name}: give every configuration the same assess settings."
    if unscored_count := table.heldout_mean.isna().sum():
        yield f"Run with assess=none, so without a score: {unscored_count} of {len(table)} rows."
