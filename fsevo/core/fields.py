"""A plugin field's type, range and description, declared once and validated by pydantic."""

import dataclasses
import inspect
from annotationlib import Format
from collections.abc import Mapping
from functools import cache
from numbers import Real
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np
lazy import pydantic
lazy from pydantic_core import SchemaError

from fsevo.core.errors import InputError

_BOUND_SYMBOLS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


class FieldInfo(NamedTuple):
    name: str
    hint: Any  # the annotation, or `Any` if it can't be resolved
    default: Any  # `inspect.Parameter.empty` if the field is required
    description: str  # empty unless the field was declared with `field`
    bounds: Mapping[str, float]

    def format_bounds(self) -> str:
        return ", ".join(f"{_BOUND_SYMBOLS[name]} {each:g}" for name, each in self.bounds.items())


def field(
    default: Any,
    description: str,
    *,
    gt: float | None = None,
    ge: float | None = None,
    lt: float | None = None,
    le: float | None = None,
) -> Any:
    """Declare a plugin's field, with a description and bounds. `None` is exempt from the bounds."""
    given = {"gt": gt, "ge": ge, "lt": lt, "le": le}
    bounds = {name: bound for name, bound in given.items() if bound is not None}
    return dataclasses.field(
        default=default, metadata={"description": description, "bounds": bounds}
    )


def describe_fields(cls: type) -> list[FieldInfo]:
    """Return the constructor arguments of a dataclass."""
    try:
        hints = get_type_hints(cls)
    except NameError:  # an annotation that only a type checker imports
        hints = {}
    parameters = inspect.signature(cls, annotation_format=Format.FORWARDREF).parameters
    return [
        FieldInfo(
            each.name,
            hints.get(each.name, Any),
            parameters[each.name].default
            if each.default_factory is dataclasses.MISSING
            else each.default_factory(),
            each.metadata.get("description", ""),
            each.metadata.get("bounds", {}),
        )
        for each in dataclasses.fields(cls)
        if each.init
    ]


def validate_fields(owner: str, instance: Any) -> None:
    """Raise `InputError` if a field that was declared with `field` has an invalid value."""
    declared = dataclasses.fields(instance) if dataclasses.is_dataclass(instance) else ()
    changed = {
        each.name
        for each in declared
        if "bounds" in each.metadata and getattr(instance, each.name) is not each.default
    }
    for info in describe_fields(type(instance)) if changed else ():
        if info.name in changed:
            value = getattr(instance, info.name)
            validate_value(f"{owner}.{info.name}", value, info.hint, info.bounds, is_strict=True)


def validate_value(
    name: str,
    value: Any,
    hint: Any,
    bounds: Mapping[str, Any] | None = None,
    is_strict: bool = False,
) -> Any:
    """Return `value` as the type `hint`, or raise `InputError`.

    Text and booleans are never read as numbers. If `is_strict`, neither is a float as an integer.
    """
    value = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    try:
        adapter = _build_adapter(hint)
        is_exact = isinstance(value, str | bool) or (is_number and is_strict)
        [result] = adapter.validate_python((value,), strict=is_exact or None)
        if is_number and isinstance(result, bool):
            adapter.validate_python((value,), strict=True)
        if is_number and bounds:
            _build_adapter(float, **bounds).validate_python((value,))
    except pydantic.ValidationError as error:
        causes = (
            each["msg"].partition("Input should ")[2] or f"match {hint}" for each in error.errors()
        )
        expected = " or ".join(dict.fromkeys(causes))
        raise InputError(f"{name}={value!r} is invalid: it must {expected}.") from None
    return result


@cache  # a fit validates its plugins again for each inner search
def _build_adapter(hint: Any, **bounds: Any) -> pydantic.TypeAdapter[Any]:
    """Return a validator of one-item tuples, which take a `config` whatever their item is."""
    config = pydantic.ConfigDict(arbitrary_types_allowed=True)
    try:
        return pydantic.TypeAdapter(tuple[Annotated[hint, pydantic.Field(**bounds)]], config=config)
    except SchemaError:  # a Protocol, which has no instance check
        return _build_adapter(Any)
