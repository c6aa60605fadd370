"""The LP under sizes. Between restarts the tolls are fixed, and so are part of the costs and the opening costs."""

import numpy as np

from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian.pdhg import Iterate, Model, Pdhg
from certify_lp.lagrangian.toll_kernels import add_tolls
from certify_lp.problem import States
from certify_lp.runtime.arrays import Floats, Ints

_TOLL_STEP = 0.2  # Of a multiplier's scale, for a load that is off by its whole size.
_SPARE_ROWS = 40  # Added to each size, as the toll of a small cluster would otherwise jump from row to row.


class TolledPdhg(Pdhg):
    """For a model with `repeats`, whose rows include `tolls`. All savings and values include the `bonus`."""

    sizes: Sizes
    greatest_weight = 0.5  # The tolls never quite rest, which would drive the weight up without end.

    def __init__(
        self, model: Model, states: States, start: Iterate, sizes: Sizes, tolls: Floats, bonus: float
    ) -> None:
        """A bonus for each centre that outweighs a negative price makes exactly k open."""
        self.sizes, self.tolls, self.bonus = sizes, tolls, bonus
        rows, count, scale = model.rows, len(tolls), model.scale[: len(model.rows.cap)]
        add_tolls(rows, np.zeros(count))  # Exits come first, and tolled costs may be below their 0.
        is_member = rows.cost < start.duals[: len(rows.cap)].repeat(np.diff(rows.start))
        inverse = (1 / scale).repeat(np.diff(rows.start))
        density = np.bincount(rows.site[is_member], inverse[is_member], count)[:count]
        self._toll_steps = _TOLL_STEP / (
            np.maximum(density, sizes.least / scale.max()) + _SPARE_ROWS / scale.mean()
        )
        super().__init__(self._priced(model), states, start)

    def _priced(self, model: Model) -> Model:
        opening = -self.sizes.rebates(self.tolls) - self.bonus
        return model._replace(terms=model.terms._replace(opening=opening))

    def _core_duals(self, kept: Ints, step: Floats, sites: Ints) -> tuple[Floats, Floats]:
        duals, steps = super()._core_duals(kept, step, sites)
        return np.append(duals, self.tolls[sites]), np.append(steps, self._toll_steps[sites])

    def _keep_duals(self, kept: Ints, sites: Ints, duals: Floats) -> None:
        super()._keep_duals(kept, sites, duals[: len(kept)])
        before = self.tolls.copy()
        self.tolls[sites] = duals[len(kept) :]
        add_tolls(self.model.rows, self.tolls - before)
        self.model = self._priced(self.model)
