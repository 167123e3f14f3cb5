"""Aggregates the folds' results into an `Assessment`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fsevo.assessment.baselines import FITTED_BASELINES, compute_chance_score
from fsevo.assessment.fold_result import FoldResult
from fsevo.assessment.fold_scoring import FoldPredictions, FoldScorer
from fsevo.assessment.missingness import find_informative_missingness
from fsevo.assessment.result import Assessment, Comparison
from fsevo.assessment.splits import OuterSplit
from fsevo.assessment.uncertainty import (
    compute_interval,
    compute_paired_interval,
    compute_stability,
)
from fsevo.core.columns import get_column_labels
from fsevo.core.dataset import Dataset
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Job
from fsevo.core.scoring import get_metric_name, needs_only_predictions, requires_pooling
from fsevo.core.tables import Table
from fsevo.reporting.summary import describe_missingness, describe_skipped_baseline


def build_assessment(
    job: Job,
    data: Dataset,
    outer: OuterSplit,
    fold_results: Sequence[FoldResult],
    scored_results: Sequence[FoldResult],
) -> Assessment:
    """Return the assessment of a selection on `data`.

    `fold_results` give the stability. `scored_results` have the predictions: they are the same
    results, or with test rows the one result of the selection from all of `data`.
    """
    metric, scorer = get_metric_name(job.scoring), _make_fold_scorer(job, data, outer)
    train_rows, train_size = [np.arange(len(data))], None
    if outer.test is None:
        train_rows = [train for train, _ in outer.folds]
        train_size = float(np.mean([len(rows) for rows in train_rows]))

    folds = _get_predictions(scored_results, "selected")
    fold_scores = scorer.compute_fold_scores(folds)
    if not np.isfinite(fold_scores).all():
        raise InputError(
            f"{metric} is undefined on the held-out rows. "
            "Hold out more rows, with every class among them, or choose another scoring."
        )
    score = scorer.compute_score(folds)
    baselines, skip_notes = _score_baselines(scorer, data, train_rows, scored_results)
    comparison = None
    if fitted := [name for name in baselines if name in FITTED_BASELINES]:
        best = max(fitted, key=baselines.__getitem__)
        best_folds = _get_predictions(scored_results, best)
        bounds = compute_paired_interval(scorer, folds, best_folds, outer.clusters, train_size)
        comparison = Comparison(best, score - baselines[best], bounds)

    refit_gain = 0.0
    # In time order the search score's bias measures drift, which more rows don't remove.
    if train_size is not None and not outer.is_time_ordered:
        search_scores = [result.search_score for result in scored_results]
        refit_gain = data.target.estimate_refit_gain(
            score, search_scores, 1 - train_size / len(data)
        )
    chance_score = baselines.get("chance", 0.0)

    frequency = _compute_frequency(fold_results, data.X) if len(fold_results) > 1 else None
    column_count = max(result.column_count for result in [*fold_results, *scored_results])
    included = scored_results[0].included
    selected = {label for result in scored_results for label in result.selected}
    fold_notes = dict.fromkeys(note for result in scored_results for note in result.notes)
    note_prefix = "In an outer fold: " if outer.test is None else ""
    return Assessment(
        metric=metric,
        method=outer.method,
        score=score,
        interval=compute_interval(
            scorer, folds, outer.clusters, train_size, metric, chance_score, refit_gain
        ),
        baselines=baselines,
        stability=_compute_search_stability(frequency, included, len(fold_results), column_count),
        n_features=float(np.mean([len(result.selected) for result in scored_results])),
        n_rows=len(scorer.rows),
        fold_scores=fold_scores,
        frequency=frequency,
        subsets=[result.selected for result in fold_results],
        predictions=_tabulate_predictions(scorer, folds),
        kept_out=outer.excluded_test_ids,
        notes=[
            *outer.notes,
            *describe_missingness(find_informative_missingness(data, selected)),
            *skip_notes,
            *(note_prefix + note for note in fold_notes),
        ],
        comparison=comparison,
        pos_label=job.pos_label,
        included=included,
        candidates=[result.candidate for result in scored_results],
    )


def _make_fold_scorer(job: Job, data: Dataset, outer: OuterSplit) -> FoldScorer:
    only_predictions = needs_only_predictions(job.scoring)
    if outer.test is not None:
        return FoldScorer(job.build_scorer(), outer.test, [outer.test_rows], only_predictions)
    return FoldScorer(
        job.build_scorer(),
        data,
        [test for _, test in outer.folds],
        only_predictions,
        has_small_folds=requires_pooling(job.scoring, data.target, outer.folds),
        is_time_ordered=outer.is_time_ordered,
    )


def _get_predictions(results: Sequence[FoldResult], name: str) -> list[FoldPredictions]:
    return [result.predictions[name] for result in results]


def _score_baselines(
    scorer: FoldScorer,
    data: Dataset,
    train_rows: Sequence[np.ndarray],
    results: Sequence[FoldResult],
) -> tuple[dict[str, float], list[str]]:
    """Return the baselines' scores, and a note for each baseline that has none."""
    scores = {}
    skip_notes = {name: note for result in results for name, note in result.skip_notes.items()}
    for name in [name for name in (*FITTED_BASELINES, "chance") if name not in skip_notes]:
        try:
            if name in FITTED_BASELINES:
                score = scorer.compute_score(_get_predictions(results, name))
            else:
                tables = [fold.table for fold in _get_predictions(results, "selected")]
                score = compute_chance_score(scorer, data, train_rows, tables)
            if not np.isfinite(score):
                raise ValueError(f"it scored {score}")
            scores[name] = score
        except Exception as error:  # A user's metric may read any attribute of the model.
            skip_notes[name] = describe_skipped_baseline(name, error)
    return scores, list(skip_notes.values())


def _compute_frequency(results: Sequence[FoldResult], X: Table) -> pd.Series:
    """Return the fraction of `results` that selected each column, by label."""
    counts = pd.Series([label for result in results for label in result.selected]).value_counts()
    labels = get_column_labels(X)
    derived = counts.index.difference(labels, sort=False)  # by steps before the selector
    counts = counts.reindex(labels.append(derived) if len(derived) else labels, fill_value=0)
    return (counts / len(results)).rename("frequency")


def _compute_search_stability(
    frequency: pd.Series | None, included: Sequence[Any], fold_count: int, column_count: int
) -> float | None:
    """Return the stability of the columns outside `included`, or None if none was selected."""
    if frequency is None or not (searched := frequency[~frequency.index.isin(included)]).any():
        return None
    return compute_stability(searched, fold_count, column_count - len(included))


def _tabulate_predictions(scorer: FoldScorer, folds: Sequence[FoldPredictions]) -> pd.DataFrame:
    rows = np.concatenate(scorer.test_rows)
    return pd.DataFrame(
        {
            "row": rows,
            "fold": np.repeat(np.arange(len(folds)), [len(test) for test in scorer.test_rows]),
            "actual": scorer.data.y[rows],
            "predicted": np.concatenate([fold.predict() for fold in folds]),
        }
    )
