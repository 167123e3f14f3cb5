from dataclasses import dataclass

import fsevo
lazy from fsevo_plugins.decision._validation import Validation


@fsevo.register("decision", "validated")
@dataclass(frozen=True)
class Validated:
    """Returns a regularised linear selection, unless the search clearly beats it in inner folds."""

    folds: int = fsevo.field(4, "the number of inner validation folds", ge=2)
    threshold: float = fsevo.field(
        1.0, "the score difference that the search needs, in paired standard errors", ge=0
    )
    shrinkage: float = fsevo.field(
        5.0, "added to the correlation matrix's diagonal in the linear selection", ge=0
    )

    def decide(self, searcher: fsevo.Searcher) -> fsevo.Choice:
        return Validation(searcher, self.folds, self.shrinkage).choose_candidate(self.threshold)
