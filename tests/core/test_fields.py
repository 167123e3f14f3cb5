from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

import fsevo
from fsevo.core.fields import describe_fields, validate_value


@dataclass(frozen=True)
class DeclaredFitness:
    rate: float = fsevo.field(0.5, "a probability", ge=0, le=1)
    count: int | Literal["auto"] | None = fsevo.field(None, "a size", gt=0)
    undeclared: int = 0

    def value(self, evaluation, units, space):
        return evaluation.score


@pytest.mark.parametrize(
    "fields",
    [{"rate": 1}, {"rate": np.float32(0.25)}, {"count": np.int64(3)}, {"count": "auto"}],
)
def test_plugin_accepts_valid_fields(fields):
    instance = fsevo.plugin("fitness", DeclaredFitness(), **fields, undeclared="anything")
    assert vars(instance).items() >= fields.items()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("rate", value) for value in (1.5, -0.1, float("nan"), "0.5", True, None)),
        *(("count", value) for value in (0, 2.5, 2.0, "many", [1])),
    ],
)
def test_plugin_rejects_invalid_field(name, value):
    with pytest.raises(fsevo.InputError, match=rf"fitness\.{name}=.* is invalid: it must be"):
        fsevo.plugin("fitness", DeclaredFitness(**{name: value}))


def test_validate_value_accepts_any_object_for_a_protocol():
    assert validate_value("key", print, fsevo.Filter) is print


def test_describe_fields_returns_the_declarations():
    rate, count, undeclared = describe_fields(DeclaredFitness)
    assert (rate.default, rate.description, rate.format_bounds()) == (
        0.5,
        "a probability",
        "≥ 0, ≤ 1",
    )
    assert (count.format_bounds(), undeclared.description) == ("> 0", "")


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [(3, float, 3.0), (1e3, int, 1000), (3, float | int, 3), ([1], tuple[float, ...], (1.0,))],
)
def test_validate_value_converts_to_the_annotated_type(value, hint, expected):
    assert repr(validate_value("key", value, hint)) == repr(expected)


@pytest.mark.parametrize(("value", "hint"), [(1, bool), (True, int), ("1", int), (1, str)])
def test_validate_value_keeps_text_numbers_and_booleans_apart(value, hint):
    with pytest.raises(fsevo.InputError):
        validate_value("key", value, hint)
