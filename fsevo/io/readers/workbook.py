"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from fsevo.core.errors import InputError
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.readers import limits
from fsevo.io.readers.limits import check_size
from fsevo.io.readers.raw_table import RawTable, format_row, pack_rows
from fsevo.io.settings import DataSettings
from fsevo.io.text_matching import find_name_indices


def read_workbook(path: Path, settings: DataSettings) -> RawTable:
    notes = _inspect_archive(path) if zipfile.is_zipfile(path) else []
    with CalamineWorkbook.from_path(path) as book:
        names = [
            metadata.name
            for metadata in book.sheets_metadata
            if metadata.visible == SheetVisibleEnum.Visible
        ]
        if settings.sheet is not None or not names:
            names = book.sheet_names
        if settings.sheet is not None:
            [index] = find_name_indices([settings.sheet], names)
            if index < 0:
                raise InputError(
                    f"{path} has no sheet {settings.sheet!r}, only {format_truncated_list(names)}."
                )
            names = [names[index]]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheet, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
        if any(other.width > 1 and other.height > max(2, sheet.height / 4) for other in others):
            raise InputError(
                f"{path} has several tables: {format_truncated_list(names)}. Set data.sheet."
            )
        check_size(str(path), cell_count=sheet.height * sheet.width)
        rows = sheet.to_python(skip_empty_area=False)
        if settings.sheet is None and len(book.sheet_names) > 1:
            notes.append(f"Read the sheet {sheet.name!r}; data.sheet selects another.")
    is_typed = np.fromiter((type(cell) is not str for row in rows for cell in row), dtype=bool)
    return RawTable(*pack_rows(str(path), map(format_row, rows)), is_typed=is_typed, notes=notes)


def _inspect_archive(path: Path) -> list[str]:
    """Check a workbook's size, and return a note on the cells that Calamine reads as empty."""
    error_count = 0
    with zipfile.ZipFile(path) as archive:
        check_size(str(path), byte_count=sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            error_count += len(re.findall(rb' t="e"|</f>(?:<v ?/>|<v></v>|</c>)', xml))
            # Calamine allocates the bounding rectangle of the cells that have a value. The
            # declared dimension is quicker to read, but it also spans empty, formatted cells.
            declared = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml)
            if _count_spanned_cells(declared) > limits.MAX_CELLS:
                filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)', xml)
                check_size(str(path), cell_count=_count_spanned_cells(filled))
    cells = pluralize(error_count, "cell")
    note = f"Read {cells} with an error or an uncalculated formula as missing."
    return [note] if error_count else []


def _count_spanned_cells(references: list[tuple[bytes, bytes]]) -> int:
    """Return the size of the rectangle from A1 over these (column letters, row number) pairs."""
    letters = max((column for column, _ in references), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
    return width * max((int(row) for _, row in references), default=0)
