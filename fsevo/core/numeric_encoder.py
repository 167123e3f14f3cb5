"""A transformer that gives a numeric model imputed and one-hot encoded columns."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from fsevo.core.numeric import as_pandas, find_text_columns

_MAX_CATEGORIES = 50


class NumericEncoder(TransformerMixin, BaseEstimator):
    """Imputes the training means, and one-hot encodes text columns.

    A text column's block has a total variance of 1, so it weighs as one standardised column.
    Numeric columns come first. Categories beyond the 50 most frequent, or unseen ones, are zeros.
    """

    def __init__(self, standardise: bool = False) -> None:
        self.standardise = standardise

    def fit(self, X: Any, y: Any = None) -> Self:
        self.text_ = find_text_columns(X)
        numbers, texts = self._split_columns(X)
        known = ~np.isnan(numbers)
        self.means_ = numbers.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        deviation = np.where(known, numbers, self.means_).std(axis=0)
        self.scales_ = np.where(deviation > 1e-12 * abs(self.means_), deviation, np.inf)
        frequencies = [column.value_counts(normalize=True) for column in texts]
        self.categories_ = [each.index[:_MAX_CATEGORIES].to_numpy() for each in frequencies]
        self.block_scales_ = [np.sqrt(1 - (each**2).sum()) or 1.0 for each in frequencies]
        return self

    def transform(self, X: Any) -> np.ndarray:
        numbers, texts = self._split_columns(X)
        blocks = [
            (column.to_numpy()[:, None] == categories) / deviation
            for column, categories, deviation in zip(
                texts, self.categories_, self.block_scales_, strict=True
            )
        ]
        numbers = np.where(np.isnan(numbers), self.means_, numbers)
        if self.standardise:
            numbers = (numbers - self.means_) / self.scales_
        return np.hstack([numbers, *blocks])

    def _split_columns(self, X: Any) -> tuple[np.ndarray, list[pd.Series]]:
        if isinstance(X, np.ndarray) and X.dtype.kind == "f" and not len(self.text_):
            return X.astype(np.float64), []  # building a frame would be most of a small fit
        frame = as_pandas(X.toarray() if sparse.issparse(X) else X)
        texts = [frame.iloc[:, column].astype("string").fillna("") for column in self.text_]
        if texts:
            frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), self.text_)]
        return frame.to_numpy(dtype=np.float64, na_value=np.nan), texts
