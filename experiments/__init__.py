"""Benchmarks and the papers' tables. Run each as `python -m experiments.NAME`."""
