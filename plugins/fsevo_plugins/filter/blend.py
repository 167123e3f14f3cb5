from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import fsevo
from fsevo_plugins._statistics.importances import count_selected
from fsevo_plugins._statistics.response import winsorize_target
from fsevo_plugins._statistics.screening import score_screened_columns
from fsevo_plugins.filter.stepwise import Stepwise


@fsevo.register("filter", "blend")
@dataclass(frozen=True)
class Blend:
    """The mean of several filters' priors: a column ranks high if any one filter ranks it high.

    In classification, the first filter's top `lead` columns stay first, as they are complementary.
    In regression, all that a first `stepwise` selects do, unless `lead` is 0, and the filters get
    the winsorized target.
    """

    filters: tuple[Any, ...] = fsevo.field(
        ("stepwise", "trees", "ridge_rfe", "kernel_rfe"), "filter names or instances"
    )
    lead: int = fsevo.field(10, "the number of the first filter's columns that rank first", ge=0)

    def __post_init__(self) -> None:
        if isinstance(self.filters, str) or not self._resolve_filters():
            raise fsevo.InputError(
                f"filter.filters={self.filters!r} is invalid: it must be a list of filters, "
                "such as [anova,trees]."
            )

    def importances(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        return score_screened_columns(problem, lambda screened: self._blend_priors(screened, rng))

    def warm_up(self) -> None:
        for member in self._resolve_filters():
            fsevo.with_defaults(fsevo.Plugin, member).warm_up()

    def _blend_priors(self, problem: fsevo.Problem, rng: np.random.Generator) -> np.ndarray:
        target, members = winsorize_target(problem), self._resolve_filters()
        # A new problem would not share its cached rank F test with the fitness.
        if not np.array_equal(target.values, problem.y):
            problem = replace(problem, parent_target=target)

        def run_filter(member: Any, member_rng: np.random.Generator) -> np.ndarray:
            return member.importances(problem, member_rng)

        scores = fsevo.side_by_side(run_filter, members, rng.spawn(len(members)))
        ranks = [fsevo.compute_ranks(each) for each in scores]
        priors = [fsevo.compute_prior(each) for each in ranks]
        lead = self.lead
        if lead and not target.class_count:  # only `stepwise` has a stopping rule
            lead = count_selected(scores[0]) if isinstance(members[0], Stepwise) else 0
        return np.mean(priors, axis=0) + np.maximum(lead - ranks[0], 0)

    def _resolve_filters(self) -> list[Any]:
        return [fsevo.plugin("filter", member) for member in self.filters]
