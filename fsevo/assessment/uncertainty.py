"""Confidence intervals for held-out scores, and the stability of the selected subsets.

`clusters` holds (n_rows,) indices that dependent rows have in common. `train_size` is the mean
number of training rows in a fold, or None if the scored model is the final one.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from fsevo.assessment.fold_scoring import FoldPredictions, FoldScorer

CONFIDENCE = 0.9

_JACKKNIFE_BLOCKS, _TIME_BLOCKS = 40, 10


def compute_stability(frequency: np.ndarray, subset_count: int, column_count: int) -> float:
    """Return Nogueira's index: 1 for identical subsets, and about 0 for random ones.

    `frequency` holds the fraction of subsets that have each column. Zeros may be omitted.
    """
    density = frequency.sum() / column_count
    if density >= 1:
        return 1.0
    variance = (
        (frequency * (1 - frequency)).sum() / column_count * subset_count / (subset_count - 1)
    )
    return float(1 - variance / (density * (1 - density)))


def compute_interval(
    scorer: FoldScorer,
    folds: Sequence[FoldPredictions],
    clusters: np.ndarray,
    train_size: float | None,
    metric: str,
    chance_score: float,
    refit_gain: float = 0.0,
) -> tuple[float, float]:
    """Return an interval for the score on new rows. `refit_gain` is added to its upper bound."""
    fold_scores = np.array(scorer.compute_fold_scores(folds))
    score, inflation = scorer.compute_score(folds), _compute_variance_inflation(scorer, train_size)
    replicates = _compute_jackknife_replicates(scorer, folds, clusters)
    variance = _estimate_variance(scorer, fold_scores, replicates, train_size)
    quantile = _compute_t_quantile(scorer, clusters)
    minimum, maximum = _infer_metric_range(scorer, metric, fold_scores)

    if np.isfinite(minimum):
        proportion = (score - minimum) / (span := maximum - minimum)
        size = _compute_effective_size(scorer, np.arange(len(clusters)), metric) / inflation
        if variance > 0 and 0 < proportion < 1:
            size = min(size, proportion * (1 - proportion) * span**2 / variance)
        low, high = minimum + span * _compute_wilson_interval(proportion, size, quantile)
    elif 0 < (error := maximum - score) < np.inf:
        # An error is skewed and non-negative, so the interval is taken on its logarithm. Its
        # relative standard error is at most 1, which a single row with all the error gives.
        factor = np.exp(quantile * min(np.sqrt(variance) / error, np.sqrt(inflation)))
        low, high = maximum - error * factor, maximum - error / factor
        if scorer.is_pooled and np.isfinite(replicates).sum() > 2:
            max_error = _bound_error_without_outlier(maximum - replicates, inflation, quantile)
            low = max(low, maximum - max_error)
        elif len(fold_scores) > 1:  # one outlying fold moves the logarithmic bound far below itself
            low = max(low, fold_scores.min() - quantile * np.sqrt(variance))
    else:
        low, high = score + quantile * np.sqrt(variance) * np.array([-1, 1])

    # Even after a perfect score, a fraction of new clusters may differ from all observed ones.
    z_score = stats.norm.ppf((1 + CONFIDENCE) / 2)
    cluster_count = _compute_effective_size(scorer, clusters, metric)
    unseen_fraction = 1 - _compute_wilson_interval(1.0, cluster_count, z_score)[0]
    best = maximum if np.isfinite(maximum) else score
    worst = minimum if np.isfinite(minimum) else chance_score
    low = np.fmin(low, best - unseen_fraction * abs(best - worst))
    return float(min(low, score)), float(max(min(high + refit_gain, maximum), score))


def compute_paired_interval(
    scorer: FoldScorer,
    folds: Sequence[FoldPredictions],
    baseline_folds: Sequence[FoldPredictions],
    clusters: np.ndarray,
    train_size: float | None,
) -> tuple[float, float]:
    """Return an interval for the score of `folds` minus that of `baseline_folds`."""
    difference = scorer.compute_score(folds) - scorer.compute_score(baseline_folds)
    fold_differences = np.subtract(
        scorer.compute_fold_scores(folds), scorer.compute_fold_scores(baseline_folds)
    )
    replicates = _compute_jackknife_replicates(scorer, folds, clusters)
    replicates -= _compute_jackknife_replicates(scorer, baseline_folds, clusters)
    variance = _estimate_variance(scorer, fold_differences, replicates, train_size)
    half_width = float(_compute_t_quantile(scorer, clusters) * np.sqrt(variance))
    return difference - half_width, difference + half_width


def _bound_error_without_outlier(errors: np.ndarray, inflation: float, quantile: float) -> float:
    """Return an upper bound on the error from its jackknife replicates, for a heavy-tailed target.

    One outlying target that is predicted well lowers 1 - R² severalfold, and inflates its variance.
    But new rows can at worst lack such an outlier, as the highest replicate does.
    """
    *others, highest = np.sort(errors[np.isfinite(errors)])
    variance = inflation * (len(others) - 1) * np.var(others)
    return highest * np.exp(quantile * min(np.sqrt(variance) / np.mean(others), np.sqrt(inflation)))


def _compute_variance_inflation(scorer: FoldScorer, train_size: float | None) -> float:
    """Return Nadeau and Bengio's correction for the overlap of the folds' training rows."""
    return 1.0 if train_size is None else 1 + len(scorer.rows) / train_size


def _compute_t_quantile(scorer: FoldScorer, clusters: np.ndarray) -> float:
    return stats.t.ppf((1 + CONFIDENCE) / 2, max(len(np.unique(clusters[scorer.rows])) - 1, 1))


def _estimate_variance(
    scorer: FoldScorer, fold_scores: np.ndarray, replicates: np.ndarray, train_size: float | None
) -> float:
    """Return the larger of the jackknife variance and the variance over folds, both corrected."""
    replicates = replicates[np.isfinite(replicates)]
    variance = float((len(replicates) - 1) * replicates.var()) if len(replicates) else 0.0
    variance *= _compute_variance_inflation(scorer, train_size)
    # A single fold's R² has another denominator than the pooled one, so they aren't comparable.
    if len(fold_scores) > 1 and train_size is not None and not scorer.is_pooled:
        inflation = 1 + sum(map(len, scorer.test_rows)) / train_size
        variance = max(variance, fold_scores.var(ddof=1) * inflation / len(fold_scores))
    return variance


def _compute_jackknife_replicates(
    scorer: FoldScorer, folds: Sequence[FoldPredictions], clusters: np.ndarray
) -> np.ndarray:
    """Return the (n_blocks,) scores without each block of whole clusters; NaN where undefined."""
    if scorer.is_time_ordered:  # adjacent rows are dependent, so blocks are contiguous
        block_count = min(_TIME_BLOCKS, len(scorer.rows))
        blocks = np.array_split(np.concatenate(scorer.test_rows), block_count)
    else:
        rows = np.random.default_rng(0).permutation(scorer.rows)
        rows = rows[np.argsort(scorer.data.target.strata[rows], kind="stable")]
        indices = pd.factorize(clusters[rows])[0] % _JACKKNIFE_BLOCKS
        blocks = [rows[indices == index] for index in np.unique(indices)] if indices.any() else []
    return np.array([scorer.compute_score_without(folds, block) for block in blocks])


def _infer_metric_range(scorer: FoldScorer, metric: str, scores: np.ndarray) -> tuple[float, float]:
    perfect = scorer.compute_perfect_score()
    maximum = round(perfect, 9) + 0.0 if perfect >= scores.max() - 1e-9 else np.inf
    return scorer.data.target.infer_metric_minimum(metric, maximum, scores), maximum


def _compute_effective_size(scorer: FoldScorer, clusters: np.ndarray, metric: str) -> float:
    """Return Kish's effective number of clusters. Except for accuracy, strata weigh the same."""
    rows, weights = scorer.rows, scorer.data.sample_weight
    table = pd.DataFrame(
        {
            "stratum": 0 if metric.startswith("accuracy") else scorer.data.target.strata[rows],
            "cluster": clusters[rows],
            "weight": 1.0 if weights is None else weights[rows],
        }
    )
    row_weights = table.weight / table.groupby("stratum").weight.transform("sum")
    cluster_weights = row_weights.groupby(table.cluster).sum()
    return float(cluster_weights.sum() ** 2 / (cluster_weights**2).sum())


def _compute_wilson_interval(proportion: float, size: float, quantile: float) -> np.ndarray:
    shrinkage = quantile**2 / size
    half_width = np.sqrt(max(shrinkage * proportion * (1 - proportion), 0) + shrinkage**2 / 4)
    bounds = proportion + shrinkage / 2 + np.array([-half_width, half_width])
    return np.clip(bounds / (1 + shrinkage), 0, 1)
