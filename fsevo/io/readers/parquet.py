"""Apache Parquet files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fsevo.io.readers.limits import check_size
from fsevo.io.readers.raw_table import RawTable
from fsevo.io.settings import DataSettings


def read_parquet(path: Path, settings: DataSettings) -> RawTable:
    with pq.ParquetFile(path) as file:
        metadata = file.metadata
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        byte_count = sum(group.total_byte_size for group in row_groups)
        cell_count = metadata.num_rows * metadata.num_columns
        check_size(str(path), byte_count=byte_count, cell_count=cell_count)
        batches, byte_count = [], 0
        for batch in file.iter_batches(batch_size=1024):  # dictionary-encoded text is expanded
            batches.append(batch)
            check_size(str(path), byte_count=(byte_count := byte_count + batch.nbytes))
        table = pa.Table.from_batches(batches, file.schema_arrow)
    text_columns = frozenset(field.name for field in table.schema if _is_text_type(field.type))
    index_levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index_columns = frozenset(name for name in index_levels if isinstance(name, str))
    return RawTable.from_columns(table, text_columns=text_columns, index_columns=index_columns)


def _is_text_type(data_type: pa.DataType) -> bool:
    predicates = (pa.types.is_dictionary, pa.types.is_string, pa.types.is_large_string)
    return any(predicate(data_type) for predicate in (*predicates, pa.types.is_string_view))
