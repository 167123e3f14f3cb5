import time

import psutil
import pytest


@pytest.fixture
def collect_results():
    """A function that returns `executor.map`'s results in item order, with None where missing."""

    def collect_results(executor, function, items, **options):
        results = [None] * len(items)
        for indices, values in executor.map(function, items, **options):
            for index, value in zip(indices, values, strict=True):
                assert results[index] is None
                results[index] = value
        return results

    return collect_results


@pytest.fixture
def wait_until():
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait_until


@pytest.fixture
def is_running():
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return is_running
