"""A chain of preprocess plugins, and the columns from which it can be refitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fsevo import registry
from fsevo.core.errors import InputError
from fsevo.core.protocols import Preprocess, with_defaults
from fsevo.search.estimators import seed_estimator


@dataclass(frozen=True)
class PreprocessChain:
    plugins: Sequence[Preprocess]
    seed: int

    def build_transformers(self) -> list[Any]:
        return [seed_estimator(plugin.build(), self.seed % 2**32) for plugin in self.plugins]

    def fit(self, X: pd.DataFrame, y: Any) -> FittedChain:
        transformers, step_inputs = self.build_transformers(), []
        for plugin, transformer in zip(self.plugins, transformers, strict=True):
            step_inputs.append(X.columns.tolist())
            output = make_pipeline(transformer).fit_transform(X, y)
            _validate_output(plugin, output, len(X))
            X = output
        return FittedChain(self.plugins, transformers, step_inputs, X)

    def build_restricted_pipeline(
        self, required_columns: Sequence[list[str]], outputs: list[str]
    ) -> Pipeline:
        """Return an unfitted pipeline that gives each step its required columns only."""
        steps = []
        for columns, transformer in zip(required_columns, self.build_transformers(), strict=True):
            steps += [FunctionTransformer(itemgetter(columns)), transformer]
        return make_pipeline(*steps, FunctionTransformer(itemgetter(outputs)))


@dataclass(frozen=True, eq=False)
class FittedChain:
    plugins: Sequence[Preprocess]
    transformers: list[Any]
    step_inputs: list[list[str]]  # each step's input column names
    output: pd.DataFrame  # the transformed training rows

    def find_required_columns(self, outputs: list[str]) -> list[list[str]]:
        """Return, for each step, the input columns that the chain's `outputs` depend on."""
        required_columns = []
        for plugin, inputs in reversed(list(zip(self.plugins, self.step_inputs, strict=True))):
            required = set(with_defaults(Preprocess, plugin).get_required_columns(outputs, inputs))
            if unknown := required.difference(inputs):
                raise InputError(
                    f"{_describe_plugin(plugin)} requires the column {unknown.pop()!r}, which is "
                    "not one of its inputs. Correct its get_required_columns."
                )
            outputs = [name for name in inputs if name in required]
            required_columns.append(outputs)
        return required_columns[::-1]


def _validate_output(plugin: Preprocess, output: Any, row_count: int) -> None:
    if not (isinstance(output, pd.DataFrame) and len(output) == row_count):
        raise InputError(
            f"{_describe_plugin(plugin)} must return a DataFrame with the same rows. For a "
            "scikit-learn transformer, call set_output(transform='pandas') in build."
        )
    if output.columns.inferred_type != "string" or not output.columns.is_unique:
        raise InputError(f"{_describe_plugin(plugin)} must return unique strings as column names.")


def _describe_plugin(plugin: Preprocess) -> str:
    return f"The preprocess {registry.get_name('preprocess', plugin)!r}"
