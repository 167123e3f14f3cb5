import sys
from dataclasses import dataclass
from typing import ClassVar

import fsevo
lazy from fsevo_plugins._models.mlp.scoring import MLPBatchScorer, can_batch_job


@fsevo.register("evaluator", "mlp")
@dataclass(frozen=True)
class BatchedMLP:
    """Trains a generation's `mlp` networks as one batch. A score is the mean of `repeats` fits."""

    priority: ClassVar[int] = 10
    releases_gil: ClassVar[bool] = True

    repeats: int = fsevo.field(1, "fits whose scores are averaged", ge=1)

    def accepts(self, job: fsevo.Job) -> bool:
        # An `mlp` estimator's module is already imported. Other jobs must not import torch.
        if "fsevo_plugins._models.mlp.estimators" not in sys.modules:
            return False
        return can_batch_job(job)

    def prepare(self, job: fsevo.Job) -> fsevo.BatchScorer:
        return MLPBatchScorer(job, self.repeats)
