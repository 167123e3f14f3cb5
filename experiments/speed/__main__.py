"""Time fsevo against its baselines, and print the speedups in ascending order."""

import sys
import warnings
from argparse import ArgumentParser

from threadpoolctl import threadpool_limits

from experiments.common import print_footer, print_table
from experiments.speed import compilation, models, peer, searches
from experiments.speed.timing import Comparison, format_duration

COMPARISONS = {
    "models": models.time_models,
    "filters": searches.time_filters,
    "algorithms": searches.time_algorithms,
    "interfaces": searches.time_interfaces,
    "cores": searches.time_parallel_speedup,
    "bookkeeping": searches.time_search_overhead,
    "startup": searches.time_startup,
}
REPORTS = {"compile": compilation.print_report, "peer": peer.print_report}


def main() -> None:
    parts = [*COMPARISONS, *REPORTS]
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(parts)}; all but the last two by default"
    )
    parser.add_argument("--models", nargs="+", choices=models.MODELS, default=list(models.MODELS))
    parser.add_argument("--sets", nargs="+", help="for models and peer")
    parser.add_argument(
        "--seconds",
        type=float,
        default=0.3,
        help="for each baseline in models; inf times all 200 subsets",
    )
    parser.add_argument("--peer-python", help="a Python that has sklearn-genetic-opt 0.14.0")
    parser.add_argument("--folds", type=int, choices=range(1, 6), default=1, help="for peer")
    options = parser.parse_args()
    requested = options.parts or list(COMPARISONS)
    if unknown := set(requested) - set(parts):
        parser.error(f"no part is named {unknown.pop()}; choose from {', '.join(parts)}")
    if "models" in requested and set(options.sets or []) - set(models.SETS):
        parser.error(f"models runs on these sets: {', '.join(models.SETS)}")

    comparisons = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for part in requested:
            if part in REPORTS:
                REPORTS[part](options)
                continue
            for comparison in COMPARISONS[part](options):
                print(f"{comparison.case}: {comparison.ratio:.1f}x", file=sys.stderr)
                comparisons.append(comparison)
    if comparisons:
        comparisons.sort(key=lambda comparison: comparison.ratio)
        print_table(["case", "fsevo", "baseline", "ratio", "note"], map(_format_row, comparisons))
    print_footer()


def _format_row(comparison: Comparison) -> list[str]:
    decimals = 0 if comparison.ratio >= 20 else 1 if comparison.ratio >= 2 else 2
    durations = map(format_duration, (comparison.seconds, comparison.baseline_seconds))
    return [comparison.case, *durations, f"{comparison.ratio:,.{decimals}f}x", comparison.note]


if __name__ == "__main__":
    main()
