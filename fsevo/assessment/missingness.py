"""Finds selected columns whose missing values predict the target."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from fsevo.core.columns import get_column_labels
from fsevo.core.dataset import Dataset
from fsevo.core.numeric import as_pandas
from fsevo.core.tables import take

_SIGNIFICANCE = 0.01  # before the Bonferroni correction


def find_informative_missingness(data: Dataset, selected: Collection[Any]) -> list[Any]:
    """Return the `selected` column labels whose missingness is associated with the target."""
    labels = get_column_labels(data.X)
    columns = np.flatnonzero(labels.isin(selected))
    table = take(data.X, columns=columns)
    masks = np.isnan(table.toarray()) if sparse.issparse(table) else as_pandas(table).isna()
    return [
        label
        for label, is_missing in zip(labels[columns], np.asarray(masks).T, strict=True)
        if is_missing.any() and not is_missing.all()
        if data.target.compute_association_p_value(is_missing) < _SIGNIFICANCE / len(columns)
    ]
