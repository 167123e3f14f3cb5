"""Builds the objects that settings describe. Plugin files must be loaded beforehand."""

import inspect
import logging
from typing import Any

import pandas as pd
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from sklearn.base import clone
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import Pipeline

from fsevo import registry
from fsevo.assessment import assess
from fsevo.core.columns import Columns
from fsevo.core.errors import InputError
from fsevo.core.folds import is_fold_count, make_time_splitter
from fsevo.executors import make_executor
from fsevo.io import DataSettings, FileDataset, load_dataset
from fsevo.io.text_matching import find_name_indices
from fsevo.runs.choices import SELECTOR_KINDS, get_plugin_fields
from fsevo.runs.preprocess import PreprocessChain
from fsevo.runs.values import Settings, convert_setting
from fsevo.selector import EvolutionarySelector

logger = logging.getLogger(__name__)

_KEY_BY_PARAMETER = {"estimator": "classifier", "random_state": "seed"}
_PARAMETERS_WITHOUT_KEY = ("callbacks", "journal", "pos_label")


def get_selector_defaults() -> dict[str, Any]:
    """Return the selector's default parameters, by settings key."""
    return {
        _KEY_BY_PARAMETER.get(name, name): parameter.default
        for name, parameter in inspect.signature(EvolutionarySelector).parameters.items()
        if name not in _PARAMETERS_WITHOUT_KEY
    }


def get_assess_defaults() -> dict[str, Any]:
    parameters = inspect.signature(assess).parameters
    return {"cv": parameters["cv"].default, "seed": parameters["random_state"].default}


def load_run_dataset(settings: Settings) -> FileDataset:
    include = settings["include"]
    names = [str(name) for name in include] if isinstance(include, list) else [include]
    return load_dataset(
        DataSettings(**settings["data"]), settings["task"], names if include else None
    )


def build_selector(
    settings: Settings, dataset: FileDataset, preprocessed: pd.DataFrame
) -> EvolutionarySelector:
    columns, cv = Columns(preprocessed), _build_splitter("cv", settings["cv"])
    if dataset.is_time_ordered and is_fold_count(cv):
        cv = make_time_splitter(cv, len(dataset))
    executor = settings["executor"]
    values = {
        **{key: settings[key] for key in get_selector_defaults()},
        **{kind: _build_plugin(kind, settings[kind]) for kind in SELECTOR_KINDS},
        "task": dataset.task,
        "pos_label": settings["data"]["positive"],
        "cv": cv,
        "costs": _complete_costs(settings["costs"], columns),
        "executor": make_executor(executor["name"], settings["n_jobs"], **get_fields(executor)),
    }
    if settings["include"] is not None:
        values["include"] = _resolve_labels("include", settings["include"], columns)
    for key in ("feature_groups", "initial_subsets"):
        if (subsets := settings[key]) is not None:
            # A flat list is a single group or subset.
            is_nested = isinstance(subsets, list) and (not subsets or list in map(type, subsets))
            subsets = subsets if is_nested else [subsets]
            values[key] = [_resolve_labels(key, subset, columns) for subset in subsets]
    parameters = {key: name for name, key in _KEY_BY_PARAMETER.items()}
    return EvolutionarySelector(**{parameters.get(key, key): each for key, each in values.items()})


def build_preprocess_chain(settings: Settings) -> PreprocessChain:
    section = settings["preprocess"]
    if not isinstance(names := section["name"], list):
        return PreprocessChain([_build_plugin("preprocess", section)], settings["seed"])
    if unknown := get_fields(section).keys() - set(names):
        raise InputError(
            f"No step of preprocess=[{','.join(names)}] has the name or the field "
            f"{min(unknown)!r}. Set a step's field as preprocess.STEP.FIELD."
        )
    plugins = [_build_plugin("preprocess", section.get(n, {}) | {"name": n}) for n in names]
    return PreprocessChain(plugins, settings["seed"])


def build_classifier(settings: Settings) -> Any:
    return _build_plugin("classifier", settings["classifier"])


def validate_estimator_parameters(estimator: Any) -> None:
    """Reject a value, such as classifier.C=-1, that scikit-learn would reject only in `fit`."""
    model = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if type(model).__module__.startswith("sklearn."):
        try:
            clone(model).fit(None, None)
        except Exception as error:
            # Parameters are validated before data, and only their error is of both types.
            if isinstance(error, ValueError) and isinstance(error, TypeError):
                raise InputError(f"A field of the classifier is invalid. {error}") from None


def build_split_arguments(settings: Settings, dataset: FileDataset) -> dict[str, Any] | None:
    """Return the arguments of `assess` that define the held-out rows, or None for assess=none."""
    method, cv = settings["assess"]["name"], settings["assess"]["cv"]
    if method == "none":
        return None
    seed = convert_setting("assess.seed", settings["assess"]["seed"], int)
    arguments = {"test": dataset.test, "random_state": seed}
    if method == "nested":
        return arguments | {"cv": _build_splitter("assess.cv", cv)}
    if convert_setting("assess.cv", cv, int) < 2:
        raise InputError(f"assess.cv={cv} is invalid: assess=holdout needs at least 2.")
    return arguments | {"cv": None, "holdout": 1 / cv if dataset.test is None else None}


def get_fields(section: Settings) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key != "name"}


def _build_plugin(kind: str, section: Settings) -> Any:
    name, values = section["name"], get_fields(section)
    if name is None:
        if values:
            raise InputError(f"{kind}.{next(iter(values))} is set, but no {kind} is. Add {kind}=.")
        return None
    for key, field in get_plugin_fields(kind, name).items():
        # A plugin's own default is not validated: it may be `size: int = None`.
        if key in values and repr(value := values.pop(key)) != repr(field.default):
            values[key] = convert_setting(f"{kind}.{key}", value, field.hint)
    return registry.plugin(kind, name, **values)


def _build_splitter(key: str, cv: Any) -> Any:
    if cv == "loo":
        return LeaveOneOut()
    if cv is None or type(cv) is int:
        return cv
    if not (isinstance(cv, dict) and "_target_" in cv):
        raise InputError(
            f"{key} must be a number of folds, loo, or a splitter such as "
            f"{key}._target_=sklearn.model_selection.TimeSeriesSplit, not {cv!r}."
        )
    try:
        return instantiate(cv)
    except InstantiationException as error:
        raise InputError(f"{key} can't be built: {error.__cause__ or error}") from None


def _resolve_labels(key: str, references: Any, columns: Columns) -> list[str]:
    """Return the labels of one or more columns. Digits are an index, unless they are a label."""
    labels, parsed = columns.labels.tolist(), []
    for text in map(str, references if isinstance(references, list) else [references]):
        [index] = find_name_indices([text], labels)
        parsed.append(labels[index] if index >= 0 else int(text) if text.isdecimal() else text)
    return [labels[index] for index in columns.get_indices(key, parsed)]


def _complete_costs(costs: Any, columns: Columns) -> Any:
    """Return `costs` for the selector. A column that a mapping omits costs 1."""
    if not isinstance(costs, dict):
        return convert_setting("costs", costs, list[float] | None)
    values = [convert_setting(f"costs.{name}", cost, float) for name, cost in costs.items()]
    by_label = dict(zip(_resolve_labels("costs", list(costs), columns), values, strict=True))
    if omitted_count := columns.count - len(by_label):
        logger.info("The %d columns that costs omits cost 1 each.", omitted_count)
    return dict.fromkeys(columns.labels, 1.0) | by_label
