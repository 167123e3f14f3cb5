"""Inspects and refits scikit-learn estimators, for the evaluators and their kernels."""
