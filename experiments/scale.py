"""Time, peak memory and informative columns recovered, by table shape. One process per fit.

python -m experiments.scale
"""

import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

from experiments import common
from fsevo import EvolutionarySelector

INFORMATIVE_COUNT = 10
SHAPES = [(100, 5_000), (100, 50_000), (1_000, 5_000), (1_000, 50_000), (1_000, 500_000)]
SHAPES += [(1_000, 500), (10_000, 500), (100_000, 500)]


def make_table(row_count, column_count):
    """Return X, y and the informative columns, on which the class means differ by 1 SD."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((row_count, column_count), dtype=np.float32)
    y = rng.integers(2, size=row_count)
    informative = rng.choice(column_count, INFORMATIVE_COUNT, replace=False)
    X[:, informative] += y[:, None]
    return X, y, informative


def measure_fit(shape):
    for row_count in (40, 300):  # warm up the imports, and the kernels for few and many rows
        EvolutionarySelector(max_evaluations=10).fit(*make_table(row_count, 20)[:2])
    process, done = psutil.Process(), threading.Event()
    initial_rss = peak_rss = process.memory_info().rss
    X, y, informative = make_table(*shape)

    def poll_memory():
        nonlocal peak_rss
        while not done.wait(0.005):
            peak_rss = max(peak_rss, process.memory_info().rss)

    threading.Thread(target=poll_memory, daemon=True).start()
    start_time = time.perf_counter()
    selector = EvolutionarySelector(max_features=INFORMATIVE_COUNT, random_state=0)
    support = selector.fit(X, y).support_
    seconds = time.perf_counter() - start_time
    done.set()
    memory = f"{(peak_rss - initial_rss) / 1e6:,.0f} ({(peak_rss - initial_rss) / X.nbytes:.1f}x)"
    size = "{:,} x {:,}".format(*shape)
    return size, support[informative].sum(), f"{seconds:.1f}", f"{X.nbytes / 1e6:,.0f}", memory


if __name__ == "__main__":
    header = ["table", f"found of {INFORMATIVE_COUNT}", "seconds"]
    header += ["table, MB", "peak with the table, MB"]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        common.print_table(header, pool.map(measure_fit, SHAPES))
    common.print_footer()
