"""A run's HTML report, and the template rendering that other pages also use."""

from fsevo.runs.report.page import render_template
from fsevo.runs.report.run import write_report

__all__ = ["render_template", "write_report"]
