"""Transformers of a DataFrame's numeric columns. Text columns and the column order are kept."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone

from fsevo import InputError


class NumericTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Imputes missing values with the training means, then applies `scaler`, if there is one."""

    def __init__(self, scaler: Any = None) -> None:
        self.scaler = scaler

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        self.n_features_in_ = X.shape[1]
        dtypes = X.infer_objects().dtypes
        self.numeric_indices_ = np.flatnonzero(dtypes.map(pd.api.types.is_numeric_dtype))
        self._fit_values(X.iloc[:, self.numeric_indices_].to_numpy(dtype=float))
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not np.array_equal(X.columns, self.feature_names_in_):
            raise InputError("X must have the columns that it was fitted on, in the same order.")
        numeric = X.iloc[:, self.numeric_indices_]
        values = self._transform_values(numeric.to_numpy(dtype=float))
        result = pd.DataFrame(values, index=X.index, columns=numeric.columns, copy=False)
        if result.shape == X.shape:
            return result
        return pd.concat([result, X.drop(columns=numeric.columns)], axis=1)[X.columns]

    def _fit_values(self, values: np.ndarray) -> None:
        self.means_ = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        self.scaler_ = None
        if self.scaler is not None and values.size:
            scaler = clone(self.scaler).set_output(transform="default")
            self.scaler_ = scaler.fit(self._impute_means(values))

    def _transform_values(self, values: np.ndarray) -> np.ndarray:
        values = self._impute_means(values)
        return values if self.scaler_ is None else self.scaler_.transform(values)

    def _impute_means(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.means_, values)


class Log2Transformer(NumericTransformer):
    """Takes base-2 logarithms before the imputation."""

    def _fit_values(self, values: np.ndarray) -> None:
        min_positive = np.min(values, axis=0, where=values > 0, initial=np.inf)
        self.floors_ = np.where(np.isfinite(min_positive), min_positive, 1.0)
        super()._fit_values(self._compute_log2(values))

    def _transform_values(self, values: np.ndarray) -> np.ndarray:
        return super()._transform_values(self._compute_log2(values))

    def _compute_log2(self, values: np.ndarray) -> np.ndarray:
        return np.log2(np.where(values <= 0, self.floors_, values))
