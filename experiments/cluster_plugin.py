"""A plugin file for `experiments.cluster`: a classifier whose fit can be blocked."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn.naive_bayes import GaussianNB

import fsevo


class BlockingGaussianNB(GaussianNB):
    """While the file `block` exists, a process blocks after 3 fits and creates `PID.blocked`."""

    def fit(self, X: Any, y: Any) -> Any:
        counter_path = Path(f"{os.getpid()}.fits")
        with counter_path.open("a") as counter_file:
            counter_file.write(".")
        while Path("block").exists() and counter_path.stat().st_size > 3:
            counter_path.with_suffix(".blocked").touch()
            time.sleep(0.05)
        if Path("fail").exists():
            raise ArithmeticError("injected failure")
        return super().fit(X, y)


@fsevo.register("classifier", "blocking")
@dataclass(frozen=True)
class BlockingClassifier:
    """Naive Bayes."""

    def build(self, task: fsevo.Task) -> Any:
        return BlockingGaussianNB()
