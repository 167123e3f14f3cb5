"""Predictions for new rows, from a model that is refitted on a run's stored training rows."""

import logging
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from fsevo.core.errors import InputError, format_suggestion
from fsevo.core.randomness import derive_subset_seed
from fsevo.core.scoring import build_scorer, resolve_pos_label
from fsevo.io.dataset import FileDataset
from fsevo.io.dataset_shift import check_new_rows
from fsevo.io.formatting import pluralize
from fsevo.io.new_rows import NewRows, parse_new_rows
from fsevo.io.readers import read_raw_table
from fsevo.io.settings import DataSettings
from fsevo.io.spreadsheet.layout import extract_sheet
from fsevo.io.text_matching import deduplicate_names
from fsevo.reporting.formatting import describe_metric, format_metric_name, format_score
from fsevo.runs.directory import RunDirectory
from fsevo.runs.preprocess import PreprocessChain
from fsevo.runs.stored_plugins import build_stored_plugins
from fsevo.runs.training_table import TrainingTable, load_training_table
from fsevo.runs.values import (
    Overrides,
    convert_setting,
    load_plugin_files,
    normalize_overrides,
    to_absolute_path,
)
from fsevo.search.estimators import build_estimator, fit_estimator, seed_estimator

logger = logging.getLogger(__name__)

_FIXED_DATA_FIELDS = ("name", "split", "path", "test_path", "positive")


@dataclass(frozen=True, eq=False)
class Predictions:
    """The table that `fsevo predict` writes, and the score on any rows with a target."""

    table: pd.DataFrame  # for each row: its id, `predicted`, and probabilities or margins
    score: float | None = None  # the run's metric on the rows with a target; higher is better
    score_summary: str | None = None  # None if no row has a target


def predict_file(
    directory: str | Path, file: str | Path, overrides: Overrides | None = None
) -> Predictions:
    """Predict the rows of `file` with the run in `directory`. No file is written.

    `overrides` may set `plugins`, and the `data.*` keys in which `file` differs from the run's.
    """
    run = RunDirectory(Path(to_absolute_path(directory)))
    settings, result = run.read_settings(), run.read_result()
    overrides = normalize_overrides(overrides)
    plugin_files = overrides.pop("plugins", None)
    data_fields = _convert_data_overrides(overrides)
    load_plugin_files(plugin_files)
    settings["classifier"] = result["classifier"] or settings["classifier"]
    chain, classifier = build_stored_plugins(settings, run.path)
    training = load_training_table(run.path)
    notes = [] if result["finished"] else ["The run is unfinished: using its best subset so far."]
    rows = _load_new_rows(training.dataset, to_absolute_path(file), data_fields, notes)
    for note in notes:
        logger.info(note)

    model = _refit_model(training, chain, classifier, result["metric"], settings["seed"])
    table = _build_prediction_table(model, rows, training.dataset)
    if rows.labelled is None:
        return Predictions(table)
    return Predictions(
        table, *_score_model(model, rows.labelled, training.dataset, result["metric"])
    )


def _convert_data_overrides(overrides: Overrides) -> dict[str, Any]:
    """Return `overrides` as validated fields of `DataSettings`."""
    hints = {
        f"data.{field}": hint
        for field, hint in get_type_hints(DataSettings).items()
        if field not in _FIXED_DATA_FIELDS
    }
    fields = {}
    for key, value in overrides.items():
        if key not in hints:
            raise InputError(
                f"predict has no key {key!r}.{format_suggestion(key, hints)} It takes plugins, "
                "the data keys that control how a file is read, and on the command line output."
            )
        value = convert_setting(key, value, hints[key])
        is_path = value and key.endswith("path")
        fields[key.removeprefix("data.")] = to_absolute_path(value) if is_path else value
    return fields


def _load_new_rows(
    train: FileDataset, file: str, data_fields: dict[str, Any], notes: list[str]
) -> NewRows:
    """Read `file` with the training file's settings, updated by `data_fields`."""
    # The run's labels file does not apply: two cohorts may use the same sample ids.
    settings = replace(replace(train.reading.settings, labels_path=None), **data_fields)
    sheet = extract_sheet(file, read_raw_table(file, settings), settings, notes, training=False)
    for key in ("id", "target"):
        if data_fields.get(key) and not (key == "target" and settings.labels_path):
            sheet.get_column(data_fields[key], f"data.{key}")
    train = replace(train, reading=replace(train.reading, settings=settings))
    rows = parse_new_rows(sheet, train, notes)
    if settings.check_scale:
        check_new_rows(train.X, train.y, train.task, rows.X, file)
    return rows


def _refit_model(
    training: TrainingTable, chain: PreprocessChain, classifier: Any, metric: str, seed: int
) -> Pipeline:
    train = training.dataset
    pipeline = chain.build_restricted_pipeline(training.required_columns, training.selected_names)
    X = pipeline.fit_transform(train.X, train.y)
    model = build_estimator(classifier, train.task, X, metric)
    model = seed_estimator(model, derive_subset_seed(seed, training.selected_indices))
    fit_estimator(model, X, train.y.to_numpy(), train.sample_weight)
    return make_pipeline(pipeline, model)


def _build_prediction_table(model: Pipeline, rows: NewRows, train: FileDataset) -> pd.DataFrame:
    columns = {"predicted": np.ravel(model.predict(rows.X))}
    if train.task == "classification":
        columns |= _compute_class_scores(model, rows.X)
    frame = pd.concat([rows.ids, pd.DataFrame(columns)], axis=1)
    return frame.set_axis(deduplicate_names(frame.columns.tolist()), axis=1)


def _compute_class_scores(model: Pipeline, X: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return (n_rows,) probabilities, or else margins, by output column name."""
    for prefix, method in ("probability", "predict_proba"), ("margin", "decision_function"):
        if hasattr(model, method):
            values = getattr(model, method)(X).reshape(len(X), -1)
            # With two classes there is one margin, which is positive for the second.
            labels = model.classes_[-1:] if values.shape[1] == 1 else model.classes_
            if len(labels) == values.shape[1]:
                return {f"{prefix}_{label}": values[:, j] for j, label in enumerate(labels)}
    return {}


def _score_model(
    model: Pipeline, test: FileDataset, train: FileDataset, metric: str
) -> tuple[float | None, str]:
    """Return the score on `test`, or None if it is undefined, and a sentence that reports it."""
    rows = f"{pluralize(len(test), 'row')} with a target"
    classes = model.classes_ if train.task == "classification" else None
    pos_label = resolve_pos_label(train.reading.settings.positive, metric, classes)
    scorer = build_scorer(model, metric, classes, pos_label)
    try:
        with warnings.catch_warnings(action="ignore"):  # about classes that `test` lacks
            score = scorer(model, test.X, test.y.to_numpy(), **test.weight_params)
    except ValueError:
        score = np.nan
    if np.isnan(score):
        return None, f"No score on the {rows}: {format_metric_name(metric)} needs more."
    summary = f"Score on the {rows}: {describe_metric(metric, pos_label)} "
    summary += format_score(metric, score)
    train_hashes, test_hashes = (
        pd.util.hash_pandas_object(part.X, index=False) for part in (train, test)
    )
    is_duplicate = test_hashes.isin(train_hashes)
    # If training rows duplicate one another, equal values don't indicate the same sample.
    if train_hashes.nunique() > 0.9 * len(train) and is_duplicate.mean() > 0.2:
        summary += f" (optimistic: {is_duplicate.sum()} of them repeat training rows)"
    return float(score), summary
