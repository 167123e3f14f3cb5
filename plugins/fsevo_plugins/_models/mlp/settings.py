"""The networks' hyperparameters, which can be read without importing torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import fsevo


@dataclass(frozen=True)
class NetworkSettings:
    hidden: int = fsevo.field(8, "the number of hidden units", ge=1)
    epochs: int = fsevo.field(100, "the number of full-batch Adam steps", ge=1)
    learning_rate: float = fsevo.field(0.05, "Adam's step size", ge=0)
    init_range: float = fsevo.field(0.5, "initial weights are uniform within ± this", ge=0)
    decay: float = fsevo.field(1e-3, "the L2 penalty on the weights", ge=0)
    networks: int = fsevo.field(1, "the number of networks that are averaged", ge=1)
    loss: Literal["log", "squared"] = fsevo.field(
        "log", 'in classification: "log" on a softmax, or "squared" on the linear outputs'
    )
    standardize: bool = fsevo.field(True, "whether inputs are scaled; they are always centred")
    class_weight: str | Mapping[Any, float] | None = fsevo.field(None, "as in scikit-learn")
    device: str = fsevo.field("auto", 'a torch device; "auto" uses a GPU if there is one')
