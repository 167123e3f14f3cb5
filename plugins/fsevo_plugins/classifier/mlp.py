from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins._models.mlp.settings import NetworkSettings
lazy from fsevo_plugins._models.mlp.estimators import build_mlp
lazy from fsevo_plugins._models.mlp.networks import resolve_device


@fsevo.register("classifier", "mlp")
@dataclass(frozen=True)
class MultilayerPerceptron(NetworkSettings):
    """An ensemble of `networks` torch networks with one logistic hidden layer, for either task."""

    random_state: int | np.random.Generator | np.random.RandomState | None = fsevo.field(
        None, "seed of the initial weights"
    )

    def build(self, task: fsevo.Task) -> Any:
        resolve_device(self.device)  # raises before the search if the GPU is unavailable
        return build_mlp(task, **asdict(self))
