"""Weka's ARFF format."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import arff

from fsevo.core.errors import InputError
from fsevo.io.readers.delimited import open_text
from fsevo.io.readers.limits import check_size
from fsevo.io.readers.raw_table import RawTable, format_row, pack_rows
from fsevo.io.settings import DataSettings

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_SEPARATOR = re.compile(rf"({_QUOTED})|\s*[,\t]\s*")
_INSTANCE_WEIGHT = re.compile(r",\s*\{[^{},]*\}$")


def read_arff(path: Path, settings: DataSettings) -> RawTable:
    date_indices: list[int] = []
    with open_text(path, settings.encoding) as text:
        content = arff.load(_normalize_lines(path, text, date_indices), return_type=arff.DENSE_GEN)

        def iterate_rows() -> Iterator[list[str]]:
            for number, row in enumerate(content["data"], 1):
                check_size(str(path), cell_count=number * len(row))  # sparse rows are expanded
                yield format_row(row)

        blocks, lengths = pack_rows(str(path), iterate_rows())
    names = [name for name, _ in content["attributes"]]
    # Two integer codes give the same model as numbers or as categories, and numbers are faster.
    text_columns = frozenset(
        name
        for name, kind in content["attributes"]
        if kind == "STRING" or (isinstance(kind, list) and not _are_binary_codes(kind))
    )
    date_columns = frozenset(names[index] for index in date_indices)
    return RawTable(
        blocks, lengths, names, is_typed=True, text_columns=text_columns, date_columns=date_columns
    )


def _are_binary_codes(values: list[str]) -> bool:
    return len(values) <= 2 and all(re.fullmatch(r"-?(0|[1-9]\d*)", str(value)) for value in values)


def _normalize_lines(path: Path, lines: Iterable[str], date_indices: list[int]) -> Iterator[str]:
    """Rewrite what liac-arff misreads or rejects: tabs, `integer` and `date` attributes."""
    attribute_count, is_data = 0, False
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("%"):
            yield line
        elif is_data:
            if "\t" in line:
                is_sparse = line.startswith("{")
                line = line.replace("\t", " ") if is_sparse else _replace_separators(line)
            if line.endswith("}") and _INSTANCE_WEIGHT.search(line):
                raise InputError(
                    f"{path}, line {number} has an instance weight. Save the weights as an "
                    "attribute, and name it in data.weights."
                )
            yield line
        elif attribute := _ATTRIBUTE.fullmatch(line):
            name, kind = attribute.groups()
            if kind.lower().startswith("date"):
                date_indices.append(attribute_count)
                kind = "string"
            elif kind.lower().startswith(("integer", "real", "numeric")):
                kind = "numeric"  # the format defines all three as real numbers
            attribute_count += 1
            yield f"@attribute {name} {kind}"
        else:
            is_data = line.lower().startswith("@data")
            yield line.replace("\t", " ")


def _replace_separators(line: str) -> str:
    return _SEPARATOR.sub(lambda match: match[1] or ",", line)
