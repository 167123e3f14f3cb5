"""Detects dependent rows, and identifier and date columns."""
