"""A third-party function or class, bound to the keyword arguments that the user set."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import fsevo


@dataclass(frozen=True, repr=False)
class BoundCallable:
    function: Callable[..., Any]
    fields: tuple[tuple[str, Any], ...]

    @classmethod
    def bind_fields(
        cls,
        function: Callable[..., Any],
        fields: Mapping[str, Any],
        positional_count: int,
        default_names: Collection[str] = (),
    ) -> Self:
        """Raise `InputError` for an unknown field, or a missing one not in `default_names`."""
        if isinstance(function, partial) and not function.args:
            fields = {**function.keywords, **fields}
            function = function.func
        call = cls(function, tuple(sorted(fields.items())))
        try:
            keywords = call.merge_keywords(dict.fromkeys(default_names))
            call.signature.bind(*[None] * positional_count, **keywords)
        except TypeError as error:
            field_names = ", ".join(call.parameter_names[positional_count:]) or "none"
            raise fsevo.InputError(f"{call!r}: {error}. Its fields: {field_names}.") from None
        return call

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, annotation_format=Format.FORWARDREF)

    @cached_property
    def parameter_names(self) -> list[str]:
        return list(self.signature.parameters)

    def merge_keywords(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """Return the `defaults` that the function accepts, overridden by the user's fields."""
        accepted = {name: value for name, value in defaults.items() if name in self.parameter_names}
        return accepted | dict(self.fields)

    def __repr__(self) -> str:
        # Omits memory addresses, because a journal compares this between processes.
        fields = ", ".join(
            f"{name}={getattr(value, '__qualname__', value)!r}" for name, value in self.fields
        )
        return f"{self.function.__module__}.{self.name}({fields})"


@dataclass(frozen=True)
class AdaptedPlugin:
    call: BoundCallable

    @property
    def __name__(self) -> str:
        """The wrapped callable's name, which error messages show."""
        return self.call.name
