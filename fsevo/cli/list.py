"""`fsevo list`: every name that a key can take, and the plugins' fields."""

import inspect
from argparse import ArgumentParser
from collections.abc import Iterator

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.core.fields import FieldInfo
from fsevo.core.protocols import KINDS
from fsevo.io import NAMED_SETS
from fsevo.runs import choices
from fsevo.runs.formatting import format_value
from fsevo.runs.overrides import parse_overrides
from fsevo.runs.values import load_plugin_files

_GROUPS = (*KINDS, "assess", "data", *choices.FILE_GROUPS)
_OTHER_VALUES = {
    "filter": "a scikit-learn score function, such as chi2",
    "selection": "a deap.tools selection, such as selBest",
    "crossover": "a deap.tools crossover, such as cxUniform crossover.indpb=0.3",
    "mutation": "a deap.tools mutation, such as mutFlipBit mutation.indpb=0.01",
    "classifier": "any estimator class, such as sklearn.svm.SVC classifier.C=3",
    "preprocess": "a chain, such as [log2,minmax] preprocess.minmax.range=[-1,1]",
}


def main(argv: list[str]) -> int:
    parser = ArgumentParser("fsevo list", description="Show what each key can be set to.")
    parser.add_argument("arguments", nargs="*", metavar="KIND | plugins=[FILE.py]")
    arguments = parser.parse_args(argv).arguments
    overrides = parse_overrides([each for each in arguments if "=" in each])
    load_plugin_files(overrides.pop("plugins", None))
    groups = [*(each for each in arguments if "=" not in each), *overrides]
    for group in groups:
        if group not in _GROUPS:
            raise choices.make_choice_error("kind", group, _GROUPS)
    for group in groups or _GROUPS:
        print(f"{group}=", *_format_group(group), sep="\n", end="\n\n")
    for module, error in registry.get_import_errors().items():
        print(f"Failed to load {module}: {error}")
    return 0


def _format_group(group: str) -> Iterator[str]:
    names = choices.list_choices(group)
    width = max(map(len, names), default=0)
    for name in names:
        summary, *field_lines = _describe_choice(group, name)
        yield f"  {name:{width}}  {summary}".rstrip()
        yield from (f"  {'':{width}}    {line}" for line in field_lines)
    if group in _OTHER_VALUES:
        yield f"  or {_OTHER_VALUES[group]}"


def _describe_choice(group: str, name: str) -> list[str]:
    """Return a summary line, and a line for each field."""
    if group == "assess":
        return [choices.ASSESS_METHODS[name]]
    if group == "data":
        known = NAMED_SETS[name]
        task = f"{len(known.class_sizes)} classes" if known.class_sizes else "regression"
        return [f"{known.row_count:,} rows, {known.feature_count:,} columns, {task}"]
    if group in choices.FILE_GROUPS:
        path = choices.CONFIG_DIRECTORY / group / f"{name}.yaml"
        lines = path.read_text(encoding="utf-8").splitlines()
        comments = (line[1:] for line in lines if line[:1] == "#" and "@package" not in line)
        return [next(comments, "").strip()]
    try:
        summary = inspect.cleandoc(registry.get_class(group, name).__doc__ or "").partition("\n")[0]
    except InputError as name_conflict:
        return [str(name_conflict)]
    return [summary, *map(_format_field, choices.get_plugin_fields(group, name).values())]


def _format_field(field: FieldInfo) -> str:
    is_required = field.default is inspect.Parameter.empty
    default = "(required)" if is_required else format_value(field.default)
    bounds = f"({field.format_bounds()})" if field.bounds else ""
    return "  ".join(filter(None, [f"{field.name}={default}", bounds, field.description]))
