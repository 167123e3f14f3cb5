"""Delimited text (CSV, TSV), optionally compressed."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from fsevo.core.errors import InputError
from fsevo.io.formatting import format_truncated_list, pluralize
from fsevo.io.readers.limits import check_size
from fsevo.io.readers.raw_table import RawTable, pack_rows
from fsevo.io.settings import DataSettings

# In order of preference: if another separator ties with the comma, commas are decimal marks.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}


def _open_zip_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        names = [name for name in names if not name.endswith("/")]
        if len(names) != 1:
            contents = format_truncated_list(names) or "no file"
            raise InputError(
                f"{path} contains {contents}. Extract it and give the path of one file."
            )
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


def open_text(path: Path, encoding: str) -> IO[str]:
    """Return the decompressed text stream, after a first pass that checks the size limits."""
    open_binary = DECOMPRESSORS.get(path.suffix.lower(), lambda path: path.open("rb"))
    byte_count, counts = 0, Counter[str]()
    with open_binary(path) as stream:
        while chunk := stream.read(1 << 24):
            byte_count += len(chunk)
            for symbol in [*_SEPARATORS.values(), "\n", "\r"]:
                counts[symbol] += chunk.count(symbol.encode()) if symbol.encode() in chunk else 0
            separator_count = max(counts[symbol] for symbol in _SEPARATORS.values())
            line_count = max(counts["\n"], counts["\r"])
            check_size(str(path), byte_count=byte_count, cell_count=separator_count + line_count)
    try:
        codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
        return io.TextIOWrapper(open_binary(path), encoding=codec, newline="")
    except LookupError:
        raise InputError(f"data.encoding={encoding} is unknown. Try cp1252 or utf-16.") from None


def read_delimited(path: Path, settings: DataSettings) -> RawTable:
    with open_text(path, settings.encoding) as text:
        head = text.readlines(1 << 21)
        separator = _resolve_separator(settings.separator, head[:1000])
        # The appended empty line is an empty last row, unless an unclosed quote consumes it.
        rows = csv.reader(chain(head, text, ["\n"]), delimiter=separator, skipinitialspace=True)
        blocks, row_lengths = pack_rows(str(path), _validate_quotes(path, rows, separator))
    if row_lengths[-1]:
        raise InputError(
            f"{path}, row {len(row_lengths)}: a quote opens and never closes. Remove it."
        )
    return RawTable(blocks, row_lengths)


def _validate_quotes(path: Path, reader: Any, separator: str) -> Iterator[list[str]]:
    """Yield the rows. Raise `InputError` if a quoted cell has the shape of complete rows."""
    line_number = 0
    for number, row in enumerate(reader, 1):
        if (line_count := reader.line_num - line_number) > 1 and len(row) > 1:
            text = next((cell for cell in row if "\n" in cell or "\r" in cell), "")
            break_count = len(list(filter(None, f"_{text}_".splitlines()))) - 1
            if break_count and text.count(separator) == break_count * (len(row) - 1):
                raise InputError(
                    f"{path}, row {number}: a quote opens and encloses the next "
                    f"{pluralize(line_count - 1, 'line')}. Remove it, and the one on line "
                    f"{reader.line_num}."
                )
        line_number = reader.line_num
        yield row


def _resolve_separator(setting: str | None, lines: list[str]) -> str:
    """Return `data.separator`, or the separator that splits most `lines` into equal widths."""
    if setting is not None:
        separator = {**_SEPARATORS, "space": " ", r"\t": "\t"}.get(setting, setting)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(
                f"data.separator={setting!r} is invalid: it must be one character, or "
                f"{', '.join(_SEPARATORS)} or space."
            )
        return separator

    unquoted = "".join("".join(lines).split('"')[::2]).splitlines()

    def count_consistent_lines(separator: str) -> int:
        widths = Counter(line.count(separator) for line in unquoted)
        return max((line_count for width, line_count in widths.items() if width), default=0)

    return max(_SEPARATORS.values(), key=count_consistent_lines)
