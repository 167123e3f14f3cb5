"""Compares finished runs on their held-out scores."""

from fsevo.runs.compare.comparison import Comparison, compare_runs
from fsevo.runs.compare.output import format_table, write_comparison

__all__ = ["Comparison", "compare_runs", "format_table", "write_comparison"]
