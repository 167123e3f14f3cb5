"""Patterns for the names of id, subject and date columns. The values must confirm a match."""

import re
from collections import Counter
from collections.abc import Sequence

_SUBJECT = r"patient|subject|donor|participant|individual|person|volunteer|animal|mouse|family"
_SUFFIX = r"[\W_]?(id|no\.?|nr|num|number|name|code)"
SUBJECT_NAME = re.compile(rf"(?i)({_SUBJECT})({_SUFFIX})?|pid|mrn")
SUBJECT_VALUE = re.compile(rf"(?i)({_SUBJECT})[\W_]?\d+")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|unnamed: \d+|__index_level_\d+__|index|barcode|accession|pid|mrn"
    rf"|(sample|specimen|case|record|row|{_SUBJECT})({_SUFFIX})?)|.*[a-z]I[Dd]"
)
DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|dob|timestamp|datetime)([\W_].*)?)|.*[a-z]Date")


def find_id_names(names: Sequence[str]) -> list[int]:
    """Return the indices of id-like names, except numbered series such as ID_1, ID_2, ID_3."""
    matched = [index for index, name in enumerate(names) if _ID_NAME.fullmatch(name)]
    patterns = [re.sub(r"\d+", "0", names[index]) for index in matched]
    counts = Counter(patterns)
    return [index for index, each in zip(matched, patterns, strict=True) if counts[each] < 3]
