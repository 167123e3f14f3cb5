"""Feature selection by evolutionary search."""

from fsevo.core.constraints import Constraints
from fsevo.core.dataset import Dataset
from fsevo.core.decision import Choice, Searcher, SearchResult
from fsevo.core.errors import ExcludedColumnWarning, InputError
from fsevo.core.evaluation import Evaluation, Job, Subset, balances_classes
from fsevo.core.fields import field
from fsevo.core.problem import Problem
from fsevo.core.protocols import (
    Algorithm,
    BatchScorer,
    Classifier,
    Crossover,
    Decision,
    Encoding,
    Evaluator,
    Filter,
    Fitness,
    Initializer,
    Mutation,
    Plugin,
    Preprocess,
    Selection,
    with_defaults,
)
from fsevo.core.randomness import deap_random
from fsevo.core.space import Genome, Individual, Space, compute_prior, compute_ranks
from fsevo.core.tables import Table, take
from fsevo.core.target import Target, Task
from fsevo.core.toolbox import Toolbox
from fsevo.core.weights import compute_row_weights
from fsevo.registry import adapter, plugin, register

# These import scikit-learn, which `fsevo --help` and `fsevo list` should not wait for.
lazy from fsevo.assessment import Assessment, assess
lazy from fsevo.core.numeric_encoder import NumericEncoder
lazy from fsevo.core.scoring import needs_only_predictions, to_display_score
lazy from fsevo.executors.thread_pool import side_by_side
lazy from fsevo.metrics.replay import PredictionReplay, compute_pooled_score
lazy from fsevo.search.estimators import fit_estimator, seed_estimator
lazy from fsevo.selector import EvolutionarySelector
lazy from fsevo.subsets import score_subsets

__all__ = [
    "Algorithm",
    "Assessment",
    "BatchScorer",
    "Choice",
    "Classifier",
    "Constraints",
    "Crossover",
    "Dataset",
    "Decision",
    "Encoding",
    "Evaluation",
    "Evaluator",
    "EvolutionarySelector",
    "ExcludedColumnWarning",
    "Filter",
    "Fitness",
    "Genome",
    "Individual",
    "Initializer",
    "InputError",
    "Job",
    "Mutation",
    "NumericEncoder",
    "Plugin",
    "PredictionReplay",
    "Preprocess",
    "Problem",
    "SearchResult",
    "Searcher",
    "Selection",
    "Space",
    "Subset",
    "Table",
    "Target",
    "Task",
    "Toolbox",
    "adapter",
    "assess",
    "balances_classes",
    "compute_pooled_score",
    "compute_prior",
    "compute_ranks",
    "compute_row_weights",
    "deap_random",
    "field",
    "fit_estimator",
    "needs_only_predictions",
    "plugin",
    "register",
    "score_subsets",
    "seed_estimator",
    "side_by_side",
    "take",
    "to_display_score",
    "with_defaults",
]
