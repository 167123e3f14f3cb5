"""Infer column types and the decimal mark, and parse cells as numbers or categories."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fsevo.core.errors import InputError
from fsevo.dependence.dates import DATE_PATTERN
from fsevo.dependence.names import find_id_names
from fsevo.io.spreadsheet.cells import FORMATTED_NUMBER, MISSING, NUMBER, TEXT, match_regex
from fsevo.io.spreadsheet.sheet import Sheet

_DECIMAL_MARKS = {"point": "point", ".": "point", "comma": "comma", ",": "comma"}
_MINUS = "\N{MINUS SIGN}"
_NUMBER_PATTERNS = {
    mark: rf"^[+{_MINUS}-]?((\d+|[1-9]\d{{0,2}}([{thousands}'\pZ]\d{{3}})+)([{decimal}]\d*)?"
    rf"|[{decimal}]\d+)([eE][+-]?\d+)?$"
    for mark, decimal, thousands in [("point", ".", ","), ("comma", ",", ".")]
}
_NUMBER_WITH_UNIT_PATTERN = r"^[+-]?\d[\d.,]*(\pZ\pL|[\p{Ll}°])[\pL/]{0,7}\d?$"
_DECIMAL_SAMPLE_SIZE = 100_000  # `parse_numbers` rejects a later cell with the other mark


def infer_numeric_mask(sheet: Sheet) -> np.ndarray:
    """Return the (n_columns,) mask of numeric columns, which may contain unparsable cells."""
    cells, offsets, kinds = sheet.cells, sheet.offsets, sheet.kinds
    is_valid, is_number_like = kinds == NUMBER, np.isin(kinds, (NUMBER, FORMATTED_NUMBER))
    is_formatted, is_text = kinds == FORMATTED_NUMBER, kinds == TEXT
    formatted_texts, texts = (cells.take_texts(offsets[mask]) for mask in (is_formatted, is_text))
    is_valid[is_formatted] = match_regex(formatted_texts, "|".join(_NUMBER_PATTERNS.values()))
    is_number_like[is_text] = match_regex(texts, _NUMBER_WITH_UNIT_PATTERN)
    is_invalid = (kinds > MISSING) & ~is_valid
    is_numeric = is_valid.sum(axis=0) >= is_invalid.sum(axis=0)
    for column in np.flatnonzero(~is_numeric & is_number_like.any(axis=0)):
        valid_count, invalid_count, number_like_count = (
            len(set(cells.get_normalized_texts(offsets[mask[:, column], column])))
            for mask in (is_valid, is_invalid, is_number_like)
        )
        # Many distinct numbers and a few tokens such as <LOD, or many values like 12% and 5 mg.
        has_units = 2 * number_like_count > max(valid_count + invalid_count, 20)
        is_numeric[column] = valid_count > invalid_count or has_units
    return is_numeric & np.array([name not in sheet.verbatim_columns for name in sheet.names], bool)


def infer_numeric_feature_mask(sheet: Sheet) -> np.ndarray:
    """Return `infer_numeric_mask` without dates, and without ids such as 12-3."""
    is_numeric, kinds = infer_numeric_mask(sheet), sheet.kinds
    is_filled, has_other_cells = kinds > MISSING, (kinds > NUMBER).any(axis=0)
    first_offsets = sheet.offsets[is_filled.argmax(axis=0), np.arange(len(sheet.names))]
    is_numeric[match_regex(sheet.cells.take_texts(first_offsets), DATE_PATTERN)] = False
    for index in find_id_names(sheet.names):
        is_numeric[index] &= not has_other_cells[index] or _has_decimals(sheet, index)
    return is_numeric


def _has_decimals(sheet: Sheet, column: int) -> bool:
    texts = sheet.cells.take_texts(sheet.offsets[:, column])
    return bool(match_regex(texts, r"^-?\d+[.,]\d+$").any())


def resolve_decimal_mark(sheet: Sheet, setting: str | None, default: str | None = None) -> str:
    """Return "point" or "comma": from `setting`, else from the cells, else `default`."""
    if setting is not None:
        if setting not in _DECIMAL_MARKS:
            raise InputError(f"data.decimal={setting!r} is invalid: it must be point or comma.")
        return _DECIMAL_MARKS[setting]
    cells, offsets = sheet.cells, sheet.offsets
    values = cells.numbers[offsets]
    is_integer = values == np.trunc(values)
    has_point = np.isfinite(values) & ~is_integer & ~cells.is_typed[offsets]
    masks = (sheet.kinds == FORMATTED_NUMBER, has_point)
    sample = np.concatenate([np.flatnonzero(mask)[:_DECIMAL_SAMPLE_SIZE] for mask in masks])
    texts = cells.take_texts(offsets.flat[sample])
    fits_point, fits_comma = (match_regex(texts, pattern) for pattern in _NUMBER_PATTERNS.values())

    def describe_first(mask: np.ndarray) -> str:
        return sheet.describe_cell(*divmod(sample[mask.argmax()], len(sheet.names)))

    needs_point, needs_comma = fits_point & ~fits_comma, fits_comma & ~fits_point
    if needs_point.any() and needs_comma.any():
        raise InputError(
            f"{describe_first(needs_comma)}, but {describe_first(needs_point)}. Use one decimal "
            "mark, or list a column of codes in data.text."
        )
    if needs_point.any() or needs_comma.any():
        return "point" if needs_point.any() else "comma"
    # 1,234 is always ambiguous. 1.234 is only in a column with 987, which would be written 987.000.
    integer_texts = cells.take_texts(offsets[is_integer & has_point.any(axis=0) & (values != 0)])
    has_short_integers = match_regex(integer_texts, r"^-?\d{1,3}$").any()
    is_ambiguous = fits_point & match_regex(texts, "[.,]" if has_short_integers else ",")
    if default is None and is_ambiguous.any():
        raise InputError(
            f"{describe_first(is_ambiguous)}, which may have a decimal mark or a thousands "
            "separator. Set data.decimal=point or data.decimal=comma."
        )
    return default or "point"


def parse_numbers(sheet: Sheet, decimal: str) -> np.ndarray:
    """Return (n_rows, n_columns) finite numbers, with NaN for missing values."""
    cells, offsets = sheet.cells, sheet.offsets
    kinds, values = sheet.kinds, cells.numbers[offsets]
    needs_parsing = kinds == FORMATTED_NUMBER
    if decimal == "comma":
        needs_parsing |= (kinds == NUMBER) & ~cells.is_typed[offsets]
    texts = cells.take_texts(offsets[needs_parsing])
    texts = pc.if_else(match_regex(texts, _NUMBER_PATTERNS[decimal]), texts, None)
    texts = pc.replace_substring_regex(texts, rf"[{',' if decimal == 'point' else '.'}'\pZ]", "")
    texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), _MINUS, "-")
    values[needs_parsing] = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)

    is_invalid = (kinds > MISSING) & ~np.isfinite(values)
    if not is_invalid.any():
        return values
    row, column = divmod(int(is_invalid.argmax()), len(sheet.names))
    is_invalid_row = is_invalid[row].sum() > max(1, len(sheet.names) / 2)
    if is_invalid_row and not is_invalid.all(axis=0).any() and sheet.ids is None:
        row_number = cells.get_row_number(offsets[row, column])
        hint = (
            f"If that row is the header, set data.header={row_number}; if it contains units or "
            f"notes, data.skip_rows={row_number}."
        )
    else:
        hint = (
            "Correct it, list it in data.na_values if it is a missing value, or list the column "
            "in data.text if it is categorical."
        )
    mark = f" with a decimal {decimal}" if kinds[row, column] != TEXT else ""
    cell = sheet.describe_cell(row, column)
    raise InputError(f"{cell}, which is not a finite number{mark}. {hint}")


def parse_categories(sheet: Sheet, column: int) -> pd.Categorical:
    texts = sheet.get_texts(column)
    if {text.lower() for text in set(texts) if text} <= {"true", "false"}:
        texts = [text and text.lower() for text in texts]  # the case of booleans varies by program
    return pd.Categorical(texts)


def build_frame(
    names: Sequence[str], numbers: np.ndarray, categoricals: Mapping[str, pd.Categorical]
) -> pd.DataFrame:
    """Return the columns `names`. Those not in `categoricals` come from `numbers`, in order."""
    numeric_names = [name for name in names if name not in categoricals]
    frame = pd.DataFrame(numbers, columns=numeric_names, copy=False)
    if not categoricals:
        return frame
    return pd.concat([frame, pd.DataFrame(categoricals)], axis=1)[list(names)]
