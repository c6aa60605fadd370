"""The points and their ever coarser summaries, each as the box bound sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from certify.proof.checker.frame import Frame
from certify.search.relocation import FreeSearch
from certify.workflows.free_views import View
from certify_lp.arrays import Floats
from certify_lp.free.pool import Anchor, Pool, first_pool
from certify_lp.free.savings import Terrain


@dataclass(eq=False)
class Level:
    search: FreeSearch
    view: View
    finer: "Level | None" = None
    """None for the points themselves."""
    blur: float = 0.0
    """The share of the cost that the summary hides."""

    @cached_property
    def terrain(self) -> Terrain:
        cloud = self.search.cloud
        return Terrain(cloud.points, cloud.weights, cloud.power, self.search.k)

    @cached_property
    def frame(self) -> Frame:
        return self.view.frame(self.search.cloud)

    @cached_property
    def framed(self) -> Terrain:
        """The terrain in the coordinates of the boxes."""
        terrain = self.terrain
        if not len(self.view.axes):
            return terrain
        return Terrain(self.frame.points, terrain.weights, terrain.power, terrain.k)

    def coarsest(self) -> "Level":
        coarser = self.search.coarser
        return Level(coarser, self.view, self, self.blur + self.search.blur).coarsest() if coarser else self

    def first_pool(self, centres: Floats) -> Pool:
        return first_pool(self.terrain, self._anchor(centres), self.search.random)

    def handed_down(self, pool: Pool, finer: "Level", centres: Floats) -> Pool:
        """This level's pool, for a finer one. Multipliers are extended along the costs at `centres`."""
        level, cell = self, np.arange(len(pool.duals))
        while level is not finer and level.finer:
            level = level.finer
            cell = cell[level.search.cell]
        return pool.refined(self._anchor(centres), finer.terrain, finer._anchor(centres), cell)

    def pass_on_best(self) -> None:
        """Try this level's best centres on each finer one, for as long as they are an improvement."""
        if self.finer and self.finer.search.try_start(self.search.best.centres):
            self.finer.pass_on_best()

    def _anchor(self, centres: Floats) -> Anchor:
        cloud, best = self.search.cloud, self.search.best
        fit = best if centres is best.centres else cloud.fit(centres)
        first, second = (cloud.weights * distances**cloud.power for distances in (fit.first, fit.second))
        return Anchor(centres, fit.labels, first, second)
