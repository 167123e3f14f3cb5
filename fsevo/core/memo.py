"""A cache that lives and dies with its owner."""

from collections.abc import Callable
from typing import Any, Self


class Memoizing:
    def compute_once[Result](self, function: Callable[[Self], Result]) -> Result:
        """Return `function(self)`, which is computed on the first call with this function.

        A plugin is frozen and shared between fits, so it keeps what it derives here.
        """
        results: dict[Any, Any] = vars(self).setdefault("_results", {})
        if function not in results:
            results[function] = function(self)
        return results[function]
