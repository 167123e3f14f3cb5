from dataclasses import dataclass
from typing import ClassVar

import fsevo
lazy from fsevo_plugins._sklearn.refitting import RefittingScorer
lazy from fsevo_plugins.evaluator._preconditions import check_memory, check_weights


@fsevo.register("evaluator", "general")
@dataclass(frozen=True)
class General:
    """Fits any scikit-learn estimator or Pipeline once per fold."""

    takes_fit_params: ClassVar[bool] = True
    priority: ClassVar[int] = 0
    releases_gil: ClassVar[bool] = False
    tasks: ClassVar = None

    def accepts(self, job: fsevo.Job) -> bool:
        """Return True, or raise `InputError` for a job that no evaluator could finish."""
        check_weights(job)
        check_memory(job.estimator, job.problem)
        return True

    def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
        return RefittingScorer(job)
