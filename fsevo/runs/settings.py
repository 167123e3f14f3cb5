"""The schema of a run's settings: defaults, validation, and each plugin's resolved fields."""

import dataclasses
import json
from collections.abc import Set
from pathlib import Path
from typing import Any, get_type_hints

from fsevo import registry
from fsevo.core.errors import InputError, format_suggestion
from fsevo.core.protocols import KINDS
from fsevo.io import DataSettings
from fsevo.runs.choices import SELECTOR_KINDS, get_plugin_fields, validate_choice
from fsevo.runs.factory import get_assess_defaults, get_fields, get_selector_defaults
from fsevo.runs.values import (
    Overrides,
    Settings,
    convert_setting,
    load_plugin_files,
    to_absolute_path,
)
from fsevo.search.estimators import DEFAULT_CLASSIFIER
from fsevo.search.plan import (
    CUSTOM_SEARCH_DECISION,
    DEFAULT_DECISION,
    DEFAULT_RECIPE,
    SEARCH_KINDS,
    is_default_spec,
)

NAMED_SECTIONS = (*KINDS, "assess")  # each holds a name and its fields
_TYPES: dict[str, Any] = {"seed": int, "report": bool, "verbose": int | bool, "plugins": list[str]}


def get_default_settings() -> dict[str, Any]:
    parameters = get_selector_defaults()
    return {
        "data": dataclasses.asdict(DataSettings()),
        "preprocess": {},
        **{kind: {"name": parameters.pop(kind)} for kind in SELECTOR_KINDS},
        **parameters,
        "assess": get_assess_defaults(),
        "executor": {"name": parameters["executor"]},
    }


def resolve_settings(composed: Settings, base: Settings, overrides: Overrides) -> dict[str, Any]:
    """Return validated settings, with every plugin's name and fields, and absolute paths.

    `base` is what the config files set, and `composed` is `base` with `overrides` applied.
    """
    settings = dict(composed)
    _validate_keys(settings)
    _convert_values(settings)
    load_plugin_files(settings["plugins"])
    replaced = {key for key in KINDS if _resolve_name(key, settings) != _resolve_name(key, base)}
    validate_choice("assess", _resolve_name("assess", settings))
    if "classifier" in replaced and not any(key.startswith("evaluator") for key in overrides):
        settings["evaluator"] = {"name": None}  # the experiment's was for its own classifier
    is_default = {kind: _is_default(kind, settings[kind]) for kind in SELECTOR_KINDS}
    if is_default["decision"] and not all(is_default[kind] for kind in SEARCH_KINDS):
        settings["decision"] = {"name": CUSTOM_SEARCH_DECISION}
    for kind in KINDS:
        # A replaced plugin's fields are dropped, unless the new plugin has them too.
        overridden = {key.split(".")[1] for key in overrides if key.startswith(f"{kind}.")}
        stale_keys = settings[kind].keys() - overridden if kind in replaced else set()
        if kind == "preprocess":
            settings[kind] = _resolve_preprocess(settings[kind], stale_keys)
        else:
            name = _resolve_name(kind, settings)
            settings[kind] = _resolve_plugin(kind, name, get_fields(settings[kind]), stale_keys)
    if is_default["classifier"] and settings["decision"]["name"] != CUSTOM_SEARCH_DECISION:
        settings["classifier"] = {"name": None}  # the decision chooses it
    return settings


def _validate_keys(settings: Settings) -> None:
    def list_keys(source: Settings) -> list[str]:
        return [*source, *(f"{part}.{key}" for part in ("data", "assess") for key in source[part])]

    valid_keys = list_keys(get_default_settings() | _TYPES)
    for key in list_keys(settings):
        if key not in [*valid_keys, "assess.name"]:
            qualified_key = next((each for each in valid_keys if each.endswith(f".{key}")), key)
            hint = format_suggestion(qualified_key, [*valid_keys, "experiment"])
            raise InputError(f"There is no key {key!r}.{hint} `fsevo --help` lists the keys.")


def _convert_values(settings: dict[str, Any]) -> None:
    """Convert values to their declared types and make paths absolute, in place."""
    for key, hint in _TYPES.items():
        settings[key] = convert_setting(key, settings[key], hint)
    if settings["seed"] < 0:
        raise InputError(f"seed must be 0 or more, not {settings['seed']}.")
    settings["plugins"] = [to_absolute_path(path) for path in settings["plugins"]]
    data = settings["data"]
    for field, hint in get_type_hints(DataSettings).items():
        data[field] = convert_setting(f"data.{field}", data[field], hint)
        if field.endswith("path") and data[field] is not None:
            data[field] = to_absolute_path(data[field])
    hosts = settings["executor"].get("hosts")
    if isinstance(hosts, str) and Path(to_absolute_path(hosts)).is_file():
        settings["executor"]["hosts"] = to_absolute_path(hosts)


def _resolve_plugin(
    kind: str, name: str | None, values: Settings, stale_keys: Set[str]
) -> dict[str, Any]:
    """Return a plugin's name, and `values` over its default fields."""
    fields = get_plugin_fields(kind, name)
    # Two classifiers can mean different things by one field, so theirs never carry over.
    dropped_keys = stale_keys if kind == "classifier" else stale_keys - fields.keys()
    defaults = {key: each.default for key, each in fields.items() if _is_json_value(each.default)}
    values = {key: value for key, value in values.items() if key not in dropped_keys}
    return {"name": name, **json.loads(json.dumps(defaults)), **values}


def _resolve_preprocess(section: Settings, stale_keys: Set[str]) -> dict[str, Any]:
    """Return one plugin's section, or a chain's: its names, and each step's fields by name.

    `preprocess.FIELD` sets every step that has the field, and `preprocess.STEP.FIELD` one step.
    """
    names = section["name"] if isinstance(section["name"], list) else [section["name"]]
    if not names:
        raise InputError("preprocess=[] has no steps. Write preprocess=none.")
    for name in names:
        validate_choice("preprocess", name)
    values = get_fields(section)
    steps = {name: values.pop(name) for name in names if isinstance(values.get(name), dict)}
    unused = {key: value for key, value in values.items() if key not in stale_keys}
    for name in names:
        fields = get_plugin_fields("preprocess", name)
        step_values = {key: values[key] for key in values if key in fields} | steps.get(name, {})
        steps[name] = get_fields(_resolve_plugin("preprocess", name, step_values, set()))
        unused = {key: value for key, value in unused.items() if key not in fields}
    # Unused fields are rejected when the chain is built, which fails one job and not its sweep.
    if len(names) == 1:
        return {"name": names[0], **steps[names[0]], **unused}
    if invalid := unused.keys() & set(names):
        raise InputError(f"preprocess.{min(invalid)} is a step. Write preprocess.STEP.FIELD=VALUE.")
    return {"name": names, **{name: steps[name] for name in names if steps[name]}, **unused}


def _resolve_name(key: str, settings: Settings) -> str | None:
    section = settings[key] if isinstance(settings[key], dict) else {}
    if "name" not in section:
        raise InputError(f"In a config file, write `{key}: {{name: {settings[key]}}}`.")
    name = section["name"]
    if key in SEARCH_KINDS and is_default_spec(key, name):
        if key in DEFAULT_RECIPE:
            return DEFAULT_RECIPE[key]
        return getattr(
            registry.get_class("encoding", str(_resolve_name("encoding", settings))), key
        )
    if name is None:
        return {"classifier": DEFAULT_CLASSIFIER, "decision": DEFAULT_DECISION}.get(key)
    return str(name)


def _is_default(kind: str, section: Settings) -> bool:
    """Whether neither an override nor a config file names this plugin or sets a field of it."""
    name = section["name"]
    return len(section) == 1 and (is_default_spec(kind, name) if kind in SEARCH_KINDS else not name)


def _is_json_value(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_json_value, value))
    return type(value) in (type(None), bool, int, float, str)
