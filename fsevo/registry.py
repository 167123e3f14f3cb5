"""Register, discover and look up plugins."""

import dataclasses
import hashlib
import inspect
import pkgutil
import sys
import threading
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from fsevo.core.errors import InputError, format_unknown_name
from fsevo.core.fields import validate_fields
from fsevo.core.protocols import KINDS, list_required_members

ENTRY_POINT_GROUP = "fsevo.plugins"

Adapter = Callable[[Any, dict[str, Any]], Any]

# A name keeps every class registered under it, so a conflict fails only the runs that use it.
_classes: dict[str, dict[str, dict[str, type]]] = {kind: {} for kind in KINDS}
_adapters: dict[str, list[Adapter]] = {kind: [] for kind in KINDS}
_import_errors: dict[str, str] = {}
_discovery_lock = threading.RLock()
_is_discovered = False


class UnknownPlugin(InputError):
    """No plugin or adapter has the name."""


def register[Plugin: type](kind: str, name: str) -> Callable[[Plugin], Plugin]:
    """Decorate a frozen dataclass to make it a plugin of that kind, under that name."""
    _validate_kind(kind)

    def register_class(cls: Plugin) -> Plugin:
        if not dataclasses.is_dataclass(cls):
            raise InputError(
                f"The {kind} {name!r} ({describe_source(cls)}) is not a dataclass. "
                "Put @dataclass(frozen=True) below @fsevo.register."
            )
        _classes[kind].setdefault(name, {})[describe_source(cls)] = cls
        return cls

    return register_class


def adapter(kind: str) -> Callable[[Adapter], Adapter]:
    """Decorate `adapt(spec, fields)`, which returns a plugin for a foreign `spec`, or None."""
    _validate_kind(kind)

    def register_adapter(adapt: Adapter) -> Adapter:
        _adapters[kind].append(adapt)
        return adapt

    return register_adapter


def plugin(kind: str, spec: Any, /, **fields: Any) -> Any:
    """Return a plugin from a registered name and fields, an instance, or an adapter's input."""
    if isinstance(spec, str) and spec in list_names(kind):
        return _create_instance(kind, spec, fields)
    if not isinstance(spec, str | type) and not list_missing_members(kind, spec):
        instance = dataclasses.replace(spec, **fields) if fields else spec
        validate_fields(kind, instance)
        return instance
    _discover_plugins()
    for adapt in _adapters[kind]:
        if (adapted := adapt(spec, fields)) is not None:
            return adapted
    if isinstance(spec, str):
        raise _make_unknown_error(kind, spec)
    raise InputError(
        f"{kind}={spec!r} is no {kind} plugin. Give {', '.join(list_names(kind))}, or an instance "
        f"with {', '.join(list_missing_members(kind, None))}."
    )


def list_names(kind: str) -> list[str]:
    """Return the registered names of one kind."""
    _validate_kind(kind)
    _discover_plugins()
    return sorted(_classes[kind])


def get_class(kind: str, name: str) -> type:
    """Return the class that is registered under `name`."""
    if name not in list_names(kind):
        raise _make_unknown_error(kind, name)
    classes = _classes[kind][name]
    if len(classes) > 1:
        raise InputError(
            f"The {kind} name {name!r} is registered by both {' and '.join(classes)}. "
            "Rename or remove one."
        )
    return next(iter(classes.values()))


def get_name(kind: str, instance: Any) -> str:
    """Return the name that an instance's class is registered under, or else the class's name."""
    cls = type(instance)
    return next(
        (name for name in list_names(kind) if cls in _classes[kind][name].values()),
        getattr(instance, "__name__", cls.__name__),
    )


def describe_source(cls: type) -> str:
    """Return where a class is defined, for messages."""
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return f"{cls.__qualname__} in {file or cls.__module__}"


def list_missing_members(kind: str, candidate: Any) -> list[str]:
    """Return the required members of the kind's protocol that `candidate` lacks."""
    return [name for name in list_required_members(KINDS[kind]) if not hasattr(candidate, name)]


def get_import_errors() -> dict[str, str]:
    """Return the installed plugin modules that failed to import, each with its error."""
    _discover_plugins()
    return dict(_import_errors)


def load_file(path: str | Path) -> list[tuple[str, str]]:
    """Import a user's plugin file, once. Returns the (kind, name) pairs that it registers."""
    file = Path(path).expanduser().resolve()
    module_name = f"fsevo_file_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = spec_from_file_location(module_name, file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise InputError(f"The plugin file {path} does not exist or is not a .py file.")
    _discover_plugins()
    if module_name not in sys.modules:
        sys.modules[module_name] = module = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[module_name]
            raise
        # Workers can't import the file, so its code is pickled with the instances.
        for name in list(vars(module)):
            with suppress(ImportError):
                getattr(module, name)  # a lazy import can't be pickled until it is resolved
        cloudpickle.register_pickle_by_value(module)
    registered = [
        (kind, name)
        for kind, by_name in _classes.items()
        for name, classes in by_name.items()
        if any(cls.__module__ == module_name for cls in classes.values())
    ]
    for kind, name in registered:
        # The lookup rejects a duplicate name. The digest lets a journal detect edits.
        get_class(kind, name)._file_digest = hashlib.sha256(file.read_bytes()).hexdigest()  # type: ignore[attr-defined]
    return registered


@cache  # every fit makes a dozen plugins
def _get_signature(cls: type) -> inspect.Signature:
    return inspect.signature(cls, annotation_format=Format.FORWARDREF)


def _create_instance(kind: str, name: str, fields: dict[str, Any]) -> Any:
    cls = get_class(kind, name)
    if missing := list_missing_members(kind, cls):
        raise InputError(
            f"The {kind} {name!r} ({describe_source(cls)}) lacks {', '.join(missing)}."
        )
    parameters = _get_signature(cls).parameters
    for field in fields.keys() - parameters.keys():
        raise InputError(
            f"The {kind} {name!r} has no field {field!r}. "
            f"Its fields: {', '.join(parameters) or 'none'}."
        )
    for field, parameter in parameters.items():
        if parameter.default is parameter.empty and field not in fields:
            raise InputError(f"The {kind} {name!r} needs a value for its field {field!r}.")
    instance = cls(**fields)
    validate_fields(kind, instance)
    return instance


def _make_unknown_error(kind: str, name: str) -> UnknownPlugin:
    failures = "".join(
        f" {module} failed to load: {cause}." for module, cause in _import_errors.items()
    )
    return UnknownPlugin(format_unknown_name(kind, name, list_names(kind)) + failures)


def _validate_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of plugin. Choose from {', '.join(KINDS)}.")


def _discover_plugins() -> None:
    global _is_discovered
    with _discovery_lock:
        if not _is_discovered:
            _is_discovered = True
            for entry in entry_points(group=ENTRY_POINT_GROUP):
                _import_tree(entry.module)


def _import_tree(module_name: str) -> None:
    """Import a module and, if it is a package, every public module below it."""
    try:
        module: ModuleType = import_module(module_name)
    except Exception as error:
        _import_errors[module_name] = f"{type(error).__name__}: {error}"
        return
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            _import_tree(f"{module_name}.{child.name}")
