"""Measure the speedup from SCOOP workers.

    python -m experiments.distributed [forest] [simulation] [recipe] [--quick]

The simulation creates three ssh hosts, so it has the requirements of `experiments.cluster`.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.ensemble import RandomForestClassifier

import fsevo
from experiments import hosts
from experiments.common import describe_hardware, print_table
from experiments.speed.timing import time_call
from fsevo.executors import Executor, LocalExecutor, ScoopExecutor

SLEEP_SECONDS, WORKER_COUNT, POPULATION_SIZE = 0.2, 32, 320

Row = tuple[str, str, str, str]


@dataclass(frozen=True)
class SleepingEvaluator:
    """Sleeps instead of computing, so that one machine can simulate many."""

    priority: ClassVar[int] = 0
    releases_gil: ClassVar[bool] = False

    def accepts(self, job: fsevo.Job) -> bool:
        return True

    def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
        def score(subsets: Sequence[fsevo.Subset]) -> list[fsevo.Evaluation]:
            time.sleep(SLEEP_SECONDS * len(subsets))
            return [fsevo.Evaluation(job.seed_for(subset) / 2**32) for subset in subsets]

        return score


def compare_with_serial(
    name: str, target: str, run_job: Callable[[Executor], Any], repeats: int
) -> Row:
    """Compare the fastest of `repeats` interleaved runs on one core and on two workers."""
    serial, parallel = [], []
    start_time = time.perf_counter()
    with ScoopExecutor(2, ["localhost"]) as pool:
        startup_seconds = time.perf_counter() - start_time
        for _ in range(repeats):
            serial.append(time_call(run_job, LocalExecutor()))
            parallel.append(time_call(run_job, pool))
    if any(result != serial[0][1] for _, result in parallel):
        raise RuntimeError(f"{name}: the parallel result differs from the serial result.")
    serial_seconds, parallel_seconds = (
        min(seconds for seconds, _ in timings) for timings in (serial, parallel)
    )
    speedup = serial_seconds / parallel_seconds
    measured = f"{speedup:.2f}x ({serial_seconds:.1f} s to {parallel_seconds:.1f} s)"
    return name, target, measured, f"{startup_seconds:.1f} s"


def measure_forest(quick: bool) -> Row:
    X, y = load_breast_cancer(return_X_y=True)

    def run_job(executor: Executor) -> list[bool]:
        selector = fsevo.EvolutionarySelector(
            RandomForestClassifier(2 if quick else 20, random_state=0),
            max_features=10,
            max_evaluations=20 if quick else 200,
            executor=executor,
            random_state=0,
        )
        return selector.fit(X, y).support_.tolist()

    return compare_with_serial("a random forest, 2 workers", "1.7x", run_job, 1 if quick else 2)


def measure_recipe(quick: bool) -> Row:
    X, y = make_classification(100, 2000, n_informative=10, random_state=0)
    budget = {"max_evaluations": 100} if quick else {}

    def run_job(executor: Executor) -> tuple[list[bool], float]:
        selector = fsevo.EvolutionarySelector(executor=executor, random_state=0, **budget)
        return selector.fit(X, y).support_.tolist(), fsevo.assess(selector, X, y).score

    name = "the default recipe and its nested estimate, 100 x 2,000, 2 workers"
    return compare_with_serial(name, "1x", run_job, 1 if quick else 3)


def measure_simulation(quick: bool) -> Row:
    name = (
        f"simulated: {WORKER_COUNT} workers on 3 hosts, "
        f"{POPULATION_SIZE} children that sleep {SLEEP_SECONDS} s"
    )
    if skip_reason := hosts.get_skip_reason():
        return name, "85%", f"skipped: {skip_reason}", ""
    X, y = make_classification(100, 200, random_state=0)
    with TemporaryDirectory() as directory:
        pool = ScoopExecutor(WORKER_COUNT, hosts.NAMES, ssh=hosts.start_hosts(Path(directory)))
        selector = fsevo.EvolutionarySelector(
            "naive_bayes",
            evaluator=SleepingEvaluator(),
            filter="anova",
            fitness="score",
            algorithm=fsevo.plugin(
                "algorithm", "generational", population=POPULATION_SIZE, elite=0
            ),
            max_evaluations=POPULATION_SIZE * (2 if quick else 15),
            patience=None,
            executor=pool,
            random_state=0,
        )
        start_time = time.perf_counter()
        with pool:
            startup_seconds = time.perf_counter() - start_time
            seconds, _ = time_call(selector.fit, X, y)
    efficiency = selector.n_evaluations_ * SLEEP_SECONDS / WORKER_COUNT / seconds
    measured = f"{efficiency:.0%} efficiency ({selector.n_evaluations_:,} in {seconds:.1f} s)"
    return name, "85%", measured, f"{startup_seconds:.1f} s"


def main() -> None:
    parts = {"forest": measure_forest, "simulation": measure_simulation, "recipe": measure_recipe}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="|".join(parts))
    parser.add_argument("--quick", action="store_true", help="use small sizes, as a smoke test")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part: {', '.join(unknown)}")
    if "simulation" in options.parts and not hosts.get_skip_reason():
        hosts.enter_namespaces()
    rows = (parts[name](options.quick) for name in options.parts)
    print_table(["job", "target", "measured, once started", "start-up"], rows)
    print(f"\n{describe_hardware()}")


if __name__ == "__main__":
    main()
