"""A paired test of two candidates' held-out scores, under any metric."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import fsevo
from fsevo.metrics import PredictionScorer
from fsevo_plugins.decision._held_out import HeldOut

_JACKKNIFE_BLOCKS = 40
_CURTAILMENT_QUANTILE = NormalDist().inv_cdf(0.9)


class Comparison(NamedTuple):
    linear_score: float
    evolutionary_score: float
    z: float  # evolutionary minus linear score, in standard errors; NaN if those are unknown

    def is_settled(self, threshold: float, completed_fraction: float) -> bool:
        """Return whether the remaining folds move z across `threshold` with probability < 10%.

        This is stochastic curtailment (Lan, Simon and Halperin 1982), for a true difference at
        the threshold.
        """
        excess = self.z * math.sqrt(completed_fraction) - threshold * completed_fraction
        return abs(excess) > _CURTAILMENT_QUANTILE * math.sqrt(1 - completed_fraction)


def compare_candidates(linear: HeldOut, evolutionary: HeldOut) -> Comparison:
    """Both candidates must have the same held-out rows."""
    linear_scores, evolutionary_scores = map(compute_jackknife_scores, (linear, evolutionary))
    differences = evolutionary_scores - linear_scores
    replicates, z = differences[1:][np.isfinite(differences[1:])], math.nan
    if len(replicates) > 1:
        standard_error = math.sqrt((len(replicates) - 1) * replicates.var())
        z = differences[0] / (standard_error + 1e-12 * linear.job.score_scale)
    return Comparison(float(linear_scores[0]), float(evolutionary_scores[0]), float(z))


def compute_jackknife_scores(held_out: HeldOut) -> np.ndarray:
    """Return the score, and then its jackknife replicates, each without one block of clusters."""
    blocks = held_out.clusters % _JACKKNIFE_BLOCKS
    samples = [np.flatnonzero(blocks != block) for block in range(-1, blocks.max() + 1)]
    samples = [sample for sample in samples if len(sample)]
    with warnings.catch_warnings(action="ignore"):
        if fsevo.needs_only_predictions(held_out.job.scoring):
            score_sample = _make_sample_scorer(held_out, samples)
        else:
            score_sample = partial(_score_models, held_out, samples)
        scores = [score_sample(0)]
        for index in range(1, len(samples)):
            try:
                scores.append(score_sample(index))
            except ValueError:  # the metric is undefined without some class
                scores.append(math.nan)
    return np.array(scores)


def _make_sample_scorer(held_out: HeldOut, samples: list[np.ndarray]) -> Callable[[int], float]:
    """Return a function from an index in `samples` to the score of that sample's predictions."""
    problem, stacked = held_out.job.problem, np.concatenate(samples)

    def compute_response(name: str) -> np.ndarray:
        values = np.concatenate([getattr(fold.model, name)(fold.table) for fold in held_out.folds])
        if name == "predict":
            values = values.ravel()
            values = values if problem.classes is None else problem.classes.searchsorted(values)
        return values[stacked][None]

    methods = {
        name: partial(compute_response, name)
        for name in ("predict", "predict_proba", "decision_function")
        if hasattr(held_out.folds[0].model, name)
    }
    folds = [(np.arange(0), held_out.rows[sample]) for sample in samples]
    job = replace(held_out.job, problem=problem.replace_folds(folds, problem.groups), pooled=False)
    return PredictionScorer(job).make_fold_scorer(methods)


def _score_models(held_out: HeldOut, samples: list[np.ndarray], index: int) -> float:
    """Return the folds' mean score on one sample, for a metric that may inspect the model."""
    problem, scorer = held_out.job.problem, held_out.job.build_scorer()
    scores, start, weights = [], 0, problem.sample_weight
    for fold in held_out.folds:
        kept = np.flatnonzero(np.isin(start + np.arange(len(fold.rows)), samples[index]))
        start += len(fold.rows)
        if len(kept):
            table, rows = fsevo.take(fold.table, kept), fold.rows[kept]
            keywords = {} if weights is None else {"sample_weight": weights[rows]}
            scores.append(scorer(fold.model, table, problem.labels[rows], **keywords))
    return float(np.mean(scores))
