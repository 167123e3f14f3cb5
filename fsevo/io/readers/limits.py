"""File size limits, which are checked before parsing."""

from fsevo.core.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000


def check_size(source: str, *, byte_count: int = 0, cell_count: int = 0) -> None:
    if byte_count > MAX_BYTES or cell_count > MAX_CELLS:
        is_byte_limit = byte_count > MAX_BYTES
        limit = f"{MAX_BYTES:,} bytes, decompressed" if is_byte_limit else f"{MAX_CELLS:,} cells"
        raise InputError(
            f"{source} exceeds the limit of {limit}. Reduce it, or load it in Python and pass "
            "it to EvolutionarySelector."
        )
