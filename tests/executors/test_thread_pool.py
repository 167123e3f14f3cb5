import threading
import time

import numpy as np
import pytest

from fsevo import EvolutionarySelector, side_by_side
from fsevo.executors.thread_pool import use_thread_pool


@pytest.mark.parametrize("thread_count", [1, 2, 3])
def test_nested_side_by_side_preserves_order_and_uses_thread_count(thread_count):
    running, running_counts, barrier = set(), [], threading.Barrier(thread_count, timeout=60)

    def run_inner(outer_index, inner_index):
        running.add((outer_index, inner_index))
        running_counts.append(len(running))
        if outer_index == 0:
            barrier.wait()
        time.sleep(0.002)
        running.remove((outer_index, inner_index))
        return outer_index, inner_index

    def run_outer(outer_index):
        return side_by_side(run_inner, [outer_index] * 6, range(6))

    with use_thread_pool(thread_count):
        assert side_by_side(run_outer, range(4)) == [[(i, j) for j in range(6)] for i in range(4)]
    assert max(running_counts) == thread_count
    assert side_by_side(lambda _: threading.get_ident(), [0]) == [threading.get_ident()]


def test_nested_side_by_side_propagates_exception():
    with use_thread_pool(2), pytest.raises(ZeroDivisionError):
        side_by_side(lambda i: side_by_side(lambda j: i / j, range(5)), range(5))


def test_filter_and_refit_are_independent_of_n_jobs(make_data):
    X, y = make_data(row_count=3100, column_count=8)
    settings = {"max_evaluations": 3, "random_state": 0, "decision": "fittest"}
    serial, parallel = (EvolutionarySelector(n_jobs=n, **settings).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(serial.importances_, parallel.importances_)
    np.testing.assert_array_equal(
        serial.estimator_.coefficients_, parallel.estimator_.coefficients_
    )
