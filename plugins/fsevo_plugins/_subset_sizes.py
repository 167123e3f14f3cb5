"""Subset sizes, in units, on which the default recipe's plugins must agree."""

SMALL_SUBSET_SIZE = 30  # a larger subset is not penalised or resized one column at a time
MAX_SUBSET_SIZE = 500  # of an initial subset, and of the linear candidate
