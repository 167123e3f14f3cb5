from typing import Any, Literal

import numpy as np
import pytest
from numpy.typing import ArrayLike

from fsevo import InputError
from fsevo.runs.values import convert_setting

type Fraction = float
type Size = Fraction | Literal["auto"]


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [
        (3, float, 3.0),
        (1e3, int, 1000),
        (3, float | int, 3),
        ("auto", float | Literal["auto"], "auto"),
        ([1, 2], tuple[float, ...], (1.0, 2.0)),
        ("a", list[str] | None, ["a"]),
        (None, list[str] | None, None),
        (3, Size | None, 3.0),
        ({"a": 1}, Any, {"a": 1}),
        (2, ArrayLike, 2),
        ([1], np.ndarray | None, [1]),
    ],
)
def test_convert_setting_returns_declared_type(value, hint, expected):
    assert repr(convert_setting("key", value, hint)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "hint", "expected"),
    [
        (1.5, int, "be a valid integer"),
        (True, int, "be a valid integer"),
        (None, float, "be a valid number"),
        ("c", Literal["a", "b"] | None, "be 'a' or 'b'"),
        ("big", Size, "be a valid number or be 'auto'"),
        ([1], tuple[int, int], "match tuple"),
    ],
)
def test_convert_setting_rejects_other_type(value, hint, expected):
    with pytest.raises(InputError, match=f"key=.* is invalid: it must {expected}"):
        convert_setting("key", value, hint)
