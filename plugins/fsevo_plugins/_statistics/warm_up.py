"""A mixin that loads the ranking kernel before the search is timed."""

import numpy as np

lazy from fsevo_plugins._statistics.ranking import compute_average_ranks


class UsesRanks:
    def warm_up(self) -> None:
        compute_average_ranks(np.zeros((1, 2)))
