"""The valid names of each key that takes one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fsevo import registry
from fsevo.core.errors import InputError, format_unknown_name
from fsevo.core.fields import FieldInfo, describe_fields
from fsevo.core.protocols import KINDS
from fsevo.io import NAMED_SETS

_PACKAGE = Path(__file__).parents[1]
# A wheel has conf/ inside the package. A checkout has it beside the package.
CONFIG_DIRECTORY = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

SELECTOR_KINDS = tuple(kind for kind in KINDS if kind != "preprocess")
FILE_GROUPS = ("experiment", "executor")
ASSESS_METHODS = {
    "nested": "The test rows if there are any, else nested cross-validation.",
    "holdout": "One split, which holds out one row in assess.cv.",
    "none": "No held-out score.",
}
_HINTS = {
    "data": " For a file of your own, write data.path=FILE.",
    "hydra/launcher": " Others come with `pip install 'fsevo[joblib]'` or 'fsevo[submitit]'.",
}


def list_choices(key: str, config_directories: Sequence[Path] = (CONFIG_DIRECTORY,)) -> list[str]:
    if key in KINDS:
        return registry.list_names(key)
    if key == "assess":
        return list(ASSESS_METHODS)
    stems = {file.stem for each in config_directories for file in (each / key).glob("*.yaml")}
    return sorted(stems.union(NAMED_SETS if key == "data" else ()))


def validate_choice(key: str, name: Any) -> None:
    if name not in list_choices(key):
        raise make_choice_error(key, str(name), list_choices(key))


def make_choice_error(key: str, name: str, valid_names: Sequence[str]) -> InputError:
    return InputError(format_unknown_name(key, name, valid_names) + _HINTS.get(key, ""))


def get_plugin_fields(kind: str, name: str | None) -> dict[str, FieldInfo]:
    """Return the fields that settings can hold. A name that is not registered has none."""
    if name is None or name not in registry.list_names(kind):
        return {}
    # In settings, the key "name" holds the plugin's name.
    fields = describe_fields(registry.get_class(kind, name))
    return {field.name: field for field in fields if field.name != "name"}
