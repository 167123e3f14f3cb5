"""Formats scores and assessments as text."""
