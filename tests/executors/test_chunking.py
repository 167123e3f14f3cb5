import math

import pytest

from fsevo.executors.chunking import ChunkSizeEstimator


def simulate_chunk_sizes(
    get_seconds, item_count=200, worker_count=1, min_chunk_seconds=0.0, max_chunk_seconds=math.inf
):
    """Return the chunk sizes of the fourth map, when a chunk takes `get_seconds(size)`."""
    estimator = ChunkSizeEstimator()
    for _ in range(4):
        pending_count, sizes = item_count, []
        while pending_count:
            size = estimator.compute_chunk_size(
                item_count, pending_count, worker_count, min_chunk_seconds, max_chunk_seconds
            )
            sizes.append(min(pending_count, size))
            estimator.record_chunk(sizes[-1], get_seconds(sizes[-1]))
            pending_count -= sizes[-1]
    return sizes


def test_compute_chunk_size_puts_fast_items_in_one_chunk():
    assert simulate_chunk_sizes(lambda n: 1e-4 * n) == [200]
    assert simulate_chunk_sizes(lambda n: 1e-5 * n, worker_count=4, min_chunk_seconds=0.02) == [200]


@pytest.mark.parametrize(("item_seconds", "max_size"), [(0.09, 11), (0.4, 2), (30, 1)])
def test_compute_chunk_size_limits_slow_items_to_one_second(item_seconds, max_size):
    assert max(simulate_chunk_sizes(lambda n: item_seconds * n)) == max_size


@pytest.mark.parametrize("overhead", [0.1, 0.7, 3.0])
def test_compute_chunk_size_gives_vectorized_function_one_chunk_per_worker(overhead):
    assert simulate_chunk_sizes(lambda n: overhead + 0.001 * n) == [200]
    assert simulate_chunk_sizes(lambda n: overhead + 0.001 * n, worker_count=2) == [100, 100]


def test_compute_chunk_size_respects_max_chunk_seconds():
    assert max(simulate_chunk_sizes(lambda n: 0.01 * n, max_chunk_seconds=0.105)) == 10


def test_compute_chunk_size_balances_worker_loads():
    loads = [0] * 32
    for size in simulate_chunk_sizes(lambda n: 0.2 * n, item_count=320, worker_count=32):
        loads[loads.index(min(loads))] += size
    assert set(loads) == {10}
