"""Table 1 of Vidyavathi."""

from collections.abc import Iterator

import numpy as np
from hydra.utils import instantiate
from sklearn.pipeline import make_pipeline

import fsevo
from experiments.common import print_footer, print_table
from experiments.papers.sweeps import SweepRunner, format_percent, format_runs, make_parser
from fsevo.io import DataSettings, load_dataset
from fsevo.runs.directory import RunDirectory
from fsevo.runs.factory import build_classifier, build_preprocess_chain
from fsevo.search.estimators import build_estimator, seed_estimator

# The set, its positive class, and the paper's accuracy and columns before and after selection.
PUBLISHED_RESULTS = {
    "iris": ("iris", None, (89.31, 4), (92.67, 2)),
    "ionosphere": ("ionosphere", None, (85.43, 32), (90.56, 5)),
    "arrhythmia": ("arrhythmia", None, (91.62, 195), (94.88, 8)),
    "arrhythmia_normal": ("arrhythmia", "1", (91.62, 195), (94.88, 8)),
    "mfeat": ("mfeat", None, (88.76, 649), (93.21, 10)),
}
GENERATIONS = 400
RETRAIN_COUNT = 10


def score_retrained_networks(run: RunDirectory, use_selection: bool) -> tuple[float, float, int]:
    """Return new networks' mean validation and test accuracy, and their number of inputs."""
    settings = run.read_settings()
    data = load_dataset(DataSettings(**settings["data"]), task="classification")
    assert data.test is not None
    columns = run.read_result()["selected"] if use_selection else data.X.columns
    scaler = make_pipeline(*build_preprocess_chain(settings).build_transformers()).fit(data.X)
    X, X_test = (scaler.transform(part.X)[columns] for part in (data, data.test))
    folds = list(instantiate(settings["cv"]).split(X))
    scores = []
    for seed in range(RETRAIN_COUNT):
        model = seed_estimator(build_estimator(build_classifier(settings), data.task, X), seed)
        (cv_score,) = fsevo.score_subsets(model, X, data.y, [range(len(columns))], cv=folds)
        scores.append((cv_score, model.fit(X, data.y).score(X_test, data.test.y)))
    return *np.mean(scores, axis=0), len(columns)


def generate_rows(runner: SweepRunner, label: str, generations: int) -> Iterator[list[object]]:
    name, positive, *published = PUBLISHED_RESULTS[label]
    data = runner.write_splits(name, positive)
    runs = runner.run_sweep("experiment=two_phase", data, f"algorithm.generations={generations}")
    for use_selection, (score, size) in zip((False, True), published, strict=True):
        cv_scores, test_scores, sizes = zip(
            *(score_retrained_networks(run, use_selection) for run in runs), strict=True
        )
        method, default_recipe = "all columns", "-"
        if use_selection:
            method = f"two-phase, {generations} of {GENERATIONS} generations"
            default_recipe = format_runs(
                runner.run_sweep(data, f"max_features={size}"), "heldout_score"
            )
        measured = (
            f"{format_percent(scores)} ({np.mean(sizes):.0f})"
            for scores in (cv_scores, test_scores)
        )
        yield [label, method, f"{score} ({size})", *measured, default_recipe]


def main() -> None:
    parser = make_parser(__doc__, "sets", PUBLISHED_RESULTS, seed_count=3)
    parser.add_argument(
        "--generations", nargs="+", default=[], metavar="SET=N", help="fewer than the paper's 400"
    )
    options = parser.parse_args()
    generations_by_set = dict(item.split("=") for item in options.generations)
    if unknown := generations_by_set.keys() - PUBLISHED_RESULTS.keys():
        parser.error(f"--generations names no set: {', '.join(unknown)}")
    runner = SweepRunner(options.output_directory, options.seeds, options.jobs)
    table = [
        row
        for name in options.sets
        for row in generate_rows(runner, name, int(generations_by_set.get(name, GENERATIONS)))
    ]
    measured = ["ours, paper's protocol", "ours, unseen rows", "default recipe, unseen rows"]
    print_table(["set", "method", "paper", *measured], table)
    print_footer(f"Accuracy in % ± standard error (columns), {runner.seed_count} seeds.")


if __name__ == "__main__":
    main()
