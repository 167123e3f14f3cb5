from dataclasses import dataclass
from typing import ClassVar

import fsevo


@fsevo.register("decision", "fittest")
@dataclass(frozen=True)
class Fittest:
    """Runs the search once, and returns its fittest subset."""

    tasks: ClassVar = None

    def decide(self, searcher: fsevo.Searcher) -> fsevo.Choice:
        return fsevo.Choice(searcher.run_search(is_final=True))
