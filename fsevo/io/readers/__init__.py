"""Read a file as a `RawTable`, with the reader for its extension."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import arff
import pyarrow as pa
from python_calamine import CalamineError
from scipy.io.matlab import MatReadError

from fsevo.core.errors import InputError
from fsevo.io.readers.delimited import DECOMPRESSORS, read_delimited
from fsevo.io.readers.limits import check_size
from fsevo.io.readers.matlab import read_matlab
from fsevo.io.readers.parquet import read_parquet
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.readers.weka import read_arff
from fsevo.io.readers.workbook import read_workbook
from fsevo.io.settings import DataSettings

_READERS: dict[str, Callable[[Path, DataSettings], RawTable]] = {
    ".arff": read_arff,
    ".mat": read_matlab,
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
}
_READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    arff.ArffException,
    CalamineError,
    csv.Error,
    lzma.LZMAError,
    MatReadError,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)


def read_raw_table(file: str, settings: DataSettings) -> RawTable:
    path = Path(file).expanduser() if file.startswith("~/") else Path(file)
    if not path.is_file():
        raise InputError(f"There is no file {file!r}. Check the path.")
    check_size(file, byte_count=path.stat().st_size)
    is_compressed = path.suffix.lower() in DECOMPRESSORS
    extension = (path.with_suffix("") if is_compressed else path).suffix.lower()
    reader = _READERS.get(extension, read_delimited)
    if is_compressed and reader not in (read_delimited, read_arff):
        raise InputError(f"{file} is compressed, which only text formats support. Decompress it.")
    try:
        return reader(path, settings)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{file} isn't {settings.encoding} text. Set data.encoding, such as cp1252 for "
            "Excel's CSV or utf-16 for its Unicode Text."
        ) from None
    except _READ_ERRORS as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"{file} can't be read: {cause}. Check that it is complete, and that its format "
            "matches its extension."
        ) from None
