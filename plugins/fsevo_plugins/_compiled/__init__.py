"""Cross-validation kernels, compiled by numba.

In shapes, `n_columns` is the size of one subset, and `n_test_rows` counts the test rows of all
folds, concatenated in fold order. `n_padded` is a count rounded up to a multiple of `LANES`.
"""
