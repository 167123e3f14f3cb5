"""Estimate chunk sizes from the durations of completed chunks."""

from math import ceil

TARGET_CHUNK_SECONDS = 1.0  # the interval at which results should reach the journal
MAX_BATCH_TO_ITEM_RATIO = 10  # a vectorized chunk may take this many single-item durations
VECTORIZED_COST_RATIO = 0.7  # a function is vectorized if batching cuts an item's cost to this


class ChunkSizeEstimator:
    """The duration statistics of one batch function."""

    def __init__(self) -> None:
        self.chunk_count = 0
        self.item_seconds: float | None = None  # in the latest chunk
        self._single_item_seconds: list[float] = []  # the two fastest chunks of size 1
        self._batched_item_seconds: float | None = None  # in the latest chunk of size > 1

    def record_chunk(self, size: int, seconds: float | None) -> None:
        self.chunk_count += 1
        if seconds is None:
            return
        self.item_seconds = max(seconds, 1e-7) / size
        if size == 1:
            self._single_item_seconds = sorted([*self._single_item_seconds, self.item_seconds])[:2]
        else:
            self._batched_item_seconds = self.item_seconds

    def estimate_seconds(self, item_count: int) -> float | None:
        """Return the serial duration of `item_count` items, or None before any measurement."""
        item_seconds = self._batched_item_seconds or self.item_seconds
        return None if item_seconds is None else item_seconds * item_count

    def compute_chunk_size(
        self,
        item_count: int,
        pending_count: int,
        worker_count: int,
        min_chunk_seconds: float,
        max_chunk_seconds: float,
    ) -> int:
        """Return the next chunk's size, when `pending_count` of `item_count` items are unassigned.

        `min_chunk_seconds` amortizes the dispatch overhead, and takes precedence.
        `max_chunk_seconds` bounds the work that is discarded at a deadline.
        """
        if self.item_seconds is None or len(self._single_item_seconds) < 2:
            return 1
        single_seconds, batched_seconds = self._single_item_seconds[0], self._batched_item_seconds
        is_slow = self.item_seconds > TARGET_CHUNK_SECONDS / 2
        if batched_seconds is None and is_slow and pending_count >= 8 * worker_count:
            return 2  # otherwise every chunk has size 1, and vectorization is never detected
        if batched_seconds is not None and batched_seconds < VECTORIZED_COST_RATIO * single_seconds:
            item_seconds = batched_seconds
            target_seconds = max(TARGET_CHUNK_SECONDS, MAX_BATCH_TO_ITEM_RATIO * single_seconds)
            chunk_seconds = min(target_seconds, max_chunk_seconds)
            chunks_per_worker = ceil(item_count * item_seconds / worker_count / chunk_seconds)
            size = ceil(item_count / worker_count / chunks_per_worker)
        else:
            item_seconds = self.item_seconds
            # Guided self-scheduling: chunks shrink, so that the workers finish together.
            size = pending_count if worker_count == 1 else ceil(pending_count / worker_count / 2)
            size = min(size, int(min(TARGET_CHUNK_SECONDS, max_chunk_seconds) / item_seconds))
        return max(size, int(min_chunk_seconds / item_seconds), 1)
