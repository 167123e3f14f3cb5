import random
import shlex

import pytest

from fsevo import InputError
from fsevo.runs.formatting import format_overrides
from fsevo.runs.overrides import parse_overrides, parse_sweep_overrides

NAMES = [
    "Größe (cm)",
    "a,b",
    "=SUM(A1)",
    "${x}",
    "${",
    "~x",
    "[Na+]",
    "5'UTR",
    "007",
    "1e3",
    "true",
]


@pytest.mark.parametrize("name", NAMES)
def test_parse_overrides_keeps_column_name_verbatim(name):
    assert parse_overrides([f"data.target={name}"]) == {"data.target": name}


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        (
            "include=[5'UTR,3'UTR, conc [mM],f(a,b),'c,d']",
            ["5'UTR", "3'UTR", "conc [mM]", "f(a,b)", "c,d"],
        ),
        ("feature_groups=[[é,b],[[x],d]]", [["é", "b"], ["[x]", "d"]]),
        ("costs={Größe (cm):2.5,a:b:3}", {"Größe (cm)": 2.5, "a:b": 3}),
        ("data.na_values=[?,-]", ["?", "-"]),
        ("data.target='a b'", "a b"),
        ("data.target=null", None),
        ("+classifier.C=1e2", 100.0),
        ("filter.file=é (1).txt", "é (1).txt"),
    ],
)
def test_parse_overrides_returns_expected_value(argument, value):
    assert list(parse_overrides([argument]).values()) == [value]


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("data.path=é (1).csv,~/b.csv", ["é (1).csv", "~/b.csv"]),
        ("data.target=Size, mm", ["Size, mm"]),
        ("data.target='a,b',c", ["a,b", "c"]),
        ("data.separator=,", [","]),
        ("include=[a,b],[c]", [["a", "b"], ["c"]]),
        ("seed=range(3)", [0, 1, 2]),
        ("scoring='r2',null", ["r2", None]),
    ],
)
def test_parse_sweep_overrides_splits_on_commas(argument, values):
    assert list(parse_sweep_overrides([argument]).values()) == [values]


def test_parse_sweep_overrides_keeps_existing_path(tmp_path):
    (path := tmp_path / "a,b.csv").touch()
    assert parse_sweep_overrides([f"data.path={path}"]) == {"data.path": [str(path)]}


@pytest.mark.parametrize(
    ("argument", "hint"), [("seed=1,2", "-m"), ("~seed", "seed=null"), ("seed", "key=value")]
)
def test_parse_overrides_error_has_hint(argument, hint):
    with pytest.raises(InputError, match=hint):
        parse_overrides([argument])


@pytest.mark.parametrize("seed", range(20))
def test_format_overrides_round_trips(seed):
    sample = random.Random(seed).sample
    values = {
        "data.target": sample(NAMES, 1)[0],
        "include": sample(NAMES, 3),
        "feature_groups": [sample(NAMES, 2), sample(NAMES, 2)],
        "costs": dict.fromkeys(sample(NAMES, 2), 1.5),
        "patience": None,
    }
    assert parse_overrides(shlex.split(format_overrides(values))) == values
