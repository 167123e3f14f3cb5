"""Recognises a column that identifies samples or subjects, from its values and the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fsevo.dependence.names import SUBJECT_NAME, SUBJECT_VALUE

_MIN_SUBJECT_LEVELS = 8  # more than a genotype or a grade has
_MIN_FRACTION = 0.9
_SIGNIFICANCE = 1e-3


@dataclass(frozen=True, eq=False)
class DiscreteColumn:
    """A column of text or integers, factorized into levels."""

    name: str
    column: pd.Series
    target: np.ndarray  # (n_rows,) codes of the target's distinct values
    has_id_name: bool
    tested_count: int  # the columns under test, for the Bonferroni correction

    @cached_property
    def codes(self) -> np.ndarray:
        """(n_rows,) level indices, ascending for numbers; -1 where the value is missing."""
        return pd.factorize(self.column, sort=self.is_numeric)[0]

    @cached_property
    def level_sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0])

    @cached_property
    def is_numeric(self) -> bool:
        return pd.api.types.is_numeric_dtype(self.column)

    @property
    def has_subject_name(self) -> bool:
        values = map(str, self.column.dropna()[:20])
        return bool(SUBJECT_NAME.fullmatch(self.name)) or all(map(SUBJECT_VALUE.fullmatch, values))

    @property
    def has_repeats(self) -> bool:
        return len(self.level_sizes) < self.level_sizes.sum()

    @cached_property
    def is_pure(self) -> bool:
        """Whether nearly all repeated levels have one target value, to a significant degree."""
        is_known = self.codes >= 0
        pairs = np.unique(self.codes[is_known] * len(self.target) + self.target[is_known])
        value_counts = np.bincount(pairs // len(self.target))
        pure_sizes = self.level_sizes[(value_counts == 1) & (self.level_sizes > 1)]
        if pure_sizes.sum() < _MIN_FRACTION * max(self.level_sizes[self.level_sizes > 1].sum(), 1):
            return False
        # Under permutation, m rows have equal targets with probability sum(p ** m).
        frequencies, counts = np.unique(np.bincount(self.target), return_counts=True)
        with np.errstate(divide="ignore"):
            log_probability = np.log(
                (frequencies / len(self.target)) ** pure_sizes[:, None] @ counts
            ).sum()
        return log_probability < np.log(_SIGNIFICANCE / self.tested_count)

    def is_identifier(self, has_groups: bool) -> bool:
        level_count, known_count = len(self.level_sizes), self.level_sizes.sum()
        if self.has_id_name and (level_count > 10 or not self.has_repeats):
            return True
        if self.has_subject_name and level_count > 2:
            return level_count > 10 or self.is_pure or not self.name.isalpha()
        is_subject_like = level_count >= _MIN_SUBJECT_LEVELS and self.has_repeats and self.is_pure
        if self.is_numeric:
            # With groups given, such a column is a measurement that is constant within them.
            is_subject_like &= not has_groups and known_count >= 2 * level_count
            return self._is_counter() or (is_subject_like and self._is_arbitrary_numbering())
        is_unique = level_count >= _MIN_FRACTION * known_count and level_count > 3
        is_paired = level_count > 10 and np.mean(self.level_sizes == 2) >= _MIN_FRACTION
        return is_subject_like or is_paired or (is_unique and 2 * known_count > len(self.codes))

    def is_permutation(self) -> bool:
        """Return whether it holds consecutive integers in any order, as shuffled row numbers do."""
        is_complete = len(self.level_sizes) == len(self.codes) >= 12
        return self.is_numeric and is_complete and self._is_consecutive()

    def is_possible_record_number(self) -> bool:
        """Return whether it resembles record numbers or serial dates, and predicts the target."""
        if not self.is_numeric or len(self.level_sizes) < 12:
            return False
        low, high = self.column.min(), self.column.max()
        is_serial_date = low >= 36_526 and high <= 50_000  # from the year 2000
        is_record_number = low >= 10**5 and len(str(int(low))) == len(str(int(high)))
        if not (is_serial_date or (is_record_number and not self.has_repeats)):
            return False
        return self._count_target_changes() < 0.1 * len(self.level_sizes)

    def _is_consecutive(self) -> bool:
        return bool(self.column.max() - self.column.min() + 1 == len(self.level_sizes))

    def _is_counter(self) -> bool:
        steps = np.diff(self.column.to_numpy(dtype=float, na_value=np.nan))
        # A measurement is unlikely to be strictly monotonic, unless the table is very short.
        is_ordered = len(steps) >= 11 and ((steps > 0).all() or (steps < 0).all())
        counts_rows = len(steps) >= 3 and (steps == 1).all()
        # Subjects numbered from 0 or 1, with several rows each.
        counts_subjects = np.isin(steps, (0, 1)).all() and steps.sum() >= 10
        return bool(
            is_ordered or counts_rows or (counts_subjects and self.column.iloc[0] in (0, 1))
        )

    def _is_arbitrary_numbering(self) -> bool:
        """A perfect marker's levels are pure too, but they are ordered by the target."""
        if len(self.level_sizes) > 10 and self._is_consecutive() and np.ptp(self.level_sizes) == 0:
            return True
        targets = self._get_level_targets()
        directions = np.sign(np.diff(targets))
        reversal_count = int(np.count_nonzero(np.diff(directions[directions != 0])))
        return reversal_count >= max(3, len(targets) / 5)

    def _count_target_changes(self) -> int:
        return int(np.count_nonzero(np.diff(self._get_level_targets())))

    def _get_level_targets(self) -> np.ndarray:
        levels, first_rows = np.unique(self.codes, return_index=True)
        return self.target[first_rows[levels >= 0]]
