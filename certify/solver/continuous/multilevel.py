"""The points and their ever coarser coresets, each as the box bound sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from certify.proof.checker.frame import Frame
from certify.solver.continuous.iterated_search import IteratedSearch
from certify.solver.continuous.principal_axes import View
from certify_lp.column_generation.master import Anchor, RestrictedMaster, first_master
from certify_lp.column_generation.pricing import PricingFunction
from certify_lp.runtime.arrays import Floats


@dataclass(eq=False)
class Level:
    search: IteratedSearch
    view: View
    finer: "Level | None" = None
    """None for the points themselves."""
    quantization_error: float = 0.0
    """The share of the cost that the coreset hides."""

    @cached_property
    def pricing(self) -> PricingFunction:
        return PricingFunction(self.search.cloud, self.search.k)

    @cached_property
    def frame(self) -> Frame:
        return self.view.frame(self.search.cloud)

    @cached_property
    def framed(self) -> PricingFunction:
        """The pricing in the coordinates of the boxes."""
        if not len(self.view.axes):
            return self.pricing
        return PricingFunction(self.search.cloud.with_points(self.frame.points), self.search.k)

    def coarsest(self) -> "Level":
        coarser = self.search.coarser
        return (
            Level(
                coarser, self.view, self, self.quantization_error + self.search.quantization_error
            ).coarsest()
            if coarser
            else self
        )

    def first_master(self, centres: Floats) -> RestrictedMaster:
        return first_master(self.pricing, self._anchor(centres), self.search.random)

    def handed_down(self, master: RestrictedMaster, finer: "Level", centres: Floats) -> RestrictedMaster:
        """This level's master, for a finer one. Multipliers are extended along the costs at `centres`."""
        level, cell = self, np.arange(len(master.duals))
        while level is not finer and level.finer:
            level = level.finer
            cell = cell[level.search.cell]
        return master.refined(self._anchor(centres), finer.pricing, finer._anchor(centres), cell)

    def pass_on_best(self) -> None:
        """Try this level's best centres on each finer one, for as long as they are an improvement."""
        if self.finer and self.finer.search.try_start(self.search.best.centres):
            self.finer.pass_on_best()

    def _anchor(self, centres: Floats) -> Anchor:
        cloud, best = self.search.cloud, self.search.best
        fit = best if centres is best.centres else cloud.fit(centres)
        first, second = (cloud.weights * distances**cloud.power for distances in (fit.first, fit.second))
        return Anchor(centres, fit.labels, first, second)
