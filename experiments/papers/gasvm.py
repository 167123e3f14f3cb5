"""Tables 3 and 4 of Mohamad, Deris, Yatim and Othman."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.common import get_data_directory, print_footer, print_table
from experiments.papers.sweeps import SweepRunner, format_runs, make_parser

# Each method's accuracy in the paper, and its number of columns.
PUBLISHED_RESULTS = {
    "breast_cancer": {"GASVM": ("79", 2), "New-GASVM": ("82", 8), "all columns": ("74.0", 9)},
    "leukaemia": {"GASVM": ("94.7", 3568), "New-GASVM": ("100", 50), "all columns": ("-", 7129)},
}
_RAETSCH_SPLIT_COUNT = 10


def load_raetsch_folds() -> list[tuple[np.ndarray, ...]]:
    splits = pd.read_csv(get_data_directory() / "breast_cancer_raetsch_splits.csv")
    indices = splits.pivot(index="split", columns="part", values="rows")[["train", "test"]]
    return [
        tuple(np.array(part.split(), dtype=int) for part in pair) for pair in indices.to_numpy()
    ]


def generate_rows(runner: SweepRunner, name: str) -> Iterator[list[str]]:
    for method, (score, size) in PUBLISHED_RESULTS[name].items():
        overrides = {
            "GASVM": ["experiment=gasvm"],
            "New-GASVM": ["experiment=new_gasvm", f"max_features={size}"],
            "all columns": ["experiment=gasvm", f"min_features={size}", "algorithm.generations=0"],
        }[method]
        seeds = f"seed=range({1 if method == 'all columns' else runner.seed_count})"
        if name == "leukaemia":
            data = ["data=golub", seeds]
            paper_protocol_runs = heldout_runs = runner.run_sweep(*overrides, *data)
        else:
            # The paper's fitness is the mean over the splits' test rows, so no row is held out.
            folds = "cv={_target_:experiments.papers.gasvm.load_raetsch_folds}"
            table = "data=breast_cancer_raetsch"
            paper_protocol_runs = runner.run_sweep(*overrides, table, folds, seeds, "assess=none")
            split_count = min(runner.seed_count, _RAETSCH_SPLIT_COUNT)
            data = [table, f"data.split=range(1,{split_count + 1})"]
            heldout_runs = runner.run_sweep(*overrides, *data, "cv=5")
        default_recipe = "-"
        if method != "all columns":
            default_recipe = format_runs(
                runner.run_sweep(*data, f"max_features={size}"), "heldout_score"
            )
        measured = (
            format_runs(paper_protocol_runs, "search_score"),
            format_runs(heldout_runs, "heldout_score"),
        )
        yield [name.replace("_", " "), method, f"{score} ({size:,})", *measured, default_recipe]


def main() -> None:
    options = make_parser(__doc__, "sets", PUBLISHED_RESULTS, seed_count=10).parse_args()
    runner = SweepRunner(options.output_directory, options.seeds, options.jobs)
    table = [row for name in options.sets for row in generate_rows(runner, name)]
    measured = ["ours, paper's protocol", "ours, unseen rows", "default recipe, unseen rows"]
    print_table(["set", "method", "paper", *measured], table)
    print_footer(f"Accuracy in % ± standard error (columns), {runner.seed_count} seeds or splits.")


if __name__ == "__main__":
    main()
