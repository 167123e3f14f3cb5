"""Match column names, labels and ids whose spellings differ."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any


def normalize_text(text: str) -> str:
    """Return `text` stripped, in Unicode NFC, and with LF line endings."""
    return "\n".join(unicodedata.normalize("NFC", text).strip().strip("\0").splitlines())


def casefold_name(text: str) -> str:
    """Return `text` casefolded, without whitespace, leading apostrophes or trailing periods."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).lstrip("'").rstrip(".")


def canonicalize_label(text: str) -> str:
    """Return the key that all spellings of a label or id share: 7, 007 and 7.0; AML and aml."""
    integer = re.fullmatch(r"\+?(-?)0*(\d+)(\.0*)?", text)
    return integer[1] + integer[2] if integer else casefold_name(text)


def find_name_indices(requested: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return each requested name's index: the exact match, the unique casefolded match, or -1."""
    exact_indices = {name: index for index, name in enumerate(names)}
    indices = [exact_indices.get(normalize_text(name), -1) for name in requested]
    if -1 not in indices:
        return indices
    matched = set(indices)  # `Cd4` must not also match `CD4` when both are requested
    keys = {index: casefold_name(name) for index, name in enumerate(names) if index not in matched}
    counts = Counter(keys.values())
    casefolded_indices = {key: index for index, key in keys.items() if counts[key] == 1}
    return [
        index if index >= 0 else casefolded_indices.get(casefold_name(name), -1)
        for name, index in zip(requested, indices, strict=True)
    ]


def find_pattern_indices(pattern: str, names: Sequence[str]) -> list[int]:
    """Return the indices of the names that equal `pattern`, or else match its * and ? wildcards."""
    pattern = normalize_text(pattern)
    wildcards = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    regex = re.compile(wildcards, re.IGNORECASE | re.DOTALL)
    exact_indices = [index for index, name in enumerate(names) if name == pattern]
    return exact_indices or [index for index, name in enumerate(names) if regex.fullmatch(name)]


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Return `names` with the suffixes `__2`, `__3`, ... on duplicates."""
    reserved, counts, result = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}__{counts[name]}" in reserved:
            counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name}__{counts[name]}")
    return result


def unify_spellings(texts: list[str | None]) -> list[str | None]:
    """Return each id in its first spelling, so that 007 and 7 are equal."""
    first_spellings: dict[str, str] = {}
    return [text and first_spellings.setdefault(canonicalize_label(text), text) for text in texts]


def align_spellings(labels: Sequence[Any], reference: Sequence[Any]) -> list[Any]:
    """Return `labels` as `reference` spells them. One without a unique match is unchanged."""
    keys = [canonicalize_label(str(label)) for label in reference]
    counts = Counter(keys)
    by_key = {key: label for key, label in zip(keys, reference, strict=True) if counts[key] == 1}
    by_text = {str(label): label for label in reference}
    spellings = {
        label: by_text.get(str(label), by_key.get(canonicalize_label(str(label)), label))
        for label in set(labels) - {None}
    }
    return [spellings.get(label) for label in labels]
