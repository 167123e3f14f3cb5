"""Nested cross-validation: repeats the selection on training rows, and scores held-out rows."""

from fsevo.assessment.nested import assess
from fsevo.assessment.result import Assessment
from fsevo.assessment.splits import split
from fsevo.core.dataset import Dataset as Rows  # its name in the manual

__all__ = ["Assessment", "Rows", "assess", "split"]
