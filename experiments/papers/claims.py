"""The papers' claims, with the same number of distinct subsets for every method."""

from collections.abc import Iterator

import numpy as np

from experiments.common import print_footer, print_table
from experiments.papers.sweeps import SweepRunner, format_percent, format_runs, make_parser

_TWO_PHASE = ["experiment=two_phase", "algorithm.population=50"]
_NEW_GASVM = ["experiment=new_gasvm"]
_UNSEEDED = ["filter=none", "initializer=random"]

# For each claim: the data sets (a name and a column count), and each method's overrides.
CLAIMS: dict[str, tuple[list[tuple[str, int | None]], dict[str, list[str]]]] = {
    "seeding": (
        [("ionosphere", None), ("sonar", None)],
        {
            "ANNWA's cut and seeding": _TWO_PHASE,
            "ANNWA's cut, random start": [*_TWO_PHASE, "initializer=random"],
            "no cut, random start": [*_TWO_PHASE, *_UNSEEDED],
            "random search": [*_TWO_PHASE, *_UNSEEDED, "algorithm=random"],
        },
    ),
    "encoding": (
        [("golub", 100), ("golub", 1000), ("golub", None)],
        {
            "index": _NEW_GASVM,
            "index, random search": [*_NEW_GASVM, "algorithm=random"],
            "bit": ["experiment=gasvm"],
            "bit, random search": ["experiment=gasvm", "algorithm=random"],
        },
    ),
    "replacement": (
        [("golub", None), ("colon_alon", None)],
        {
            "steady-state": _NEW_GASVM,
            "generational": [*_NEW_GASVM, "algorithm=generational", "algorithm.elite=1"],
            "random search": [*_NEW_GASVM, "algorithm=random"],
        },
    ),
}


def generate_rows(runner: SweepRunner, claim: str, budget: int) -> Iterator[list[str]]:
    datasets, methods = CLAIMS[claim]
    for name, column_count in datasets:
        data = runner.write_splits(name, column_count=column_count)
        common_overrides = [data, f"max_evaluations={budget}", "algorithm.generations=null"]
        for method, overrides in methods.items():
            runs = runner.run_sweep(*overrides, *common_overrides)
            results = [run.read_result() for run in runs]
            yield [
                claim,
                f"{name}, {results[0]['data']['columns']:,} columns",
                method,
                f"{np.mean([result['n_evaluations'] for result in results]):.0f}",
                format_runs(runs, "search_score"),
                format_percent([result["heldout_score"] for result in results]),
            ]


def main() -> None:
    parser = make_parser(__doc__, "claims", CLAIMS, seed_count=10)
    parser.add_argument("--budget", type=int, default=900, help="subsets for each search")
    options = parser.parse_args()
    runner = SweepRunner(options.output_directory, options.seeds, options.jobs)
    table = [
        row for claim in options.claims for row in generate_rows(runner, claim, options.budget)
    ]
    print_table(["claim", "table", "method", "subsets", "search score", "unseen rows"], table)
    print_footer(f"Accuracy in % ± standard error (columns), {runner.seed_count} seeds.")


if __name__ == "__main__":
    main()
