"""Time a generation of networks as one torch batch, against a loop of `MLPClassifier`."""

import time
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import fsevo
from experiments.common import print_footer, print_table

SHAPES = [(200, 24), (300, 120), (1000, 300)]  # training rows, inputs
PEER_FIT_COUNT = 10


def generate_rows(population: int, device: str) -> Iterator[list[str]]:
    for n_rows, n_inputs in SHAPES:
        X, y = make_classification(n_rows * 3 // 2, 2 * n_inputs, n_informative=10, random_state=0)
        train, test = np.split(np.arange(len(y)), [n_rows])
        rng = np.random.default_rng(0)
        subsets = [np.sort(rng.permutation(2 * n_inputs)[:n_inputs]) for _ in range(population)]
        model = fsevo.plugin("classifier", "mlp", device=device).build("classification")
        peer = MLPClassifier(
            [model.hidden],
            "logistic",
            learning_rate_init=model.learning_rate,
            batch_size=n_rows,  # full batch, as in fsevo; faster than the default of 200
            max_iter=model.epochs,
            n_iter_no_change=model.epochs,
            random_state=0,
        )
        start_time = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            peer_scores = [
                peer.fit(table[train], y[train]).score(table[test], y[test])
                for table in (X[:, subset] for subset in subsets[:PEER_FIT_COUNT])
            ]
        peer_seconds = (time.perf_counter() - start_time) / len(peer_scores)

        problem = fsevo.Problem(fsevo.Dataset(X, y, task="classification"), [(train, test)])
        for repeats in (5, 1):
            evaluator = fsevo.plugin("evaluator", "mlp", repeats=repeats)
            score_batch = evaluator.prepare(fsevo.Job(model, problem, "accuracy"))
            score_batch(subsets[:1])
            start_time = time.perf_counter()
            scores = [evaluation.score for evaluation in score_batch(subsets)]
            fsevo_seconds = (time.perf_counter() - start_time) / population / repeats
            yield [
                f"{n_rows:,} x {n_inputs}",
                str(repeats),
                f"{fsevo_seconds * 1000:.2f}",
                f"{peer_seconds * 1000:.1f}",
                f"{peer_seconds / fsevo_seconds:.1f}x",
                f"{np.mean(scores[:PEER_FIT_COUNT]):.3f} / {np.mean(peer_scores):.3f}",
            ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--population", type=int, default=200)
    parser.add_argument("--device", default="cpu", help="or cuda")
    options = parser.parse_args()
    header = ["rows x inputs", "networks a subset", "ms a network", "MLPClassifier's ms", "ratio"]
    with threadpool_limits(1):
        print_table(
            [*header, "accuracy, ours / theirs"], generate_rows(options.population, options.device)
        )
    print_footer(f"The same hidden units and epochs; one thread; device {options.device}.")


if __name__ == "__main__":
    main()
