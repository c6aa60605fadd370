"""Algorithm 4 as a PuLP model. Its names are made of indices only, so no user's text reaches a model file."""

from pathlib import Path
from typing import Any

import numpy as np
import pulp

from certify_lp.costs.base import Costs
from certify_lp.runtime.arrays import Floats, Ints


def build_model(costs: Costs, weights: Floats, k: int, fixed: Ints, integer: bool) -> Any:
    """`costs` are unweighted. Clients of weight 0 and pairs that can't serve are left out."""
    model = pulp.LpProblem("clustering", pulp.LpMinimize)
    kind = pulp.LpInteger if integer else pulp.LpContinuous
    forced = set(fixed.tolist())
    opened = [model.add_variable(f"y_{j}", int(j in forced), 1, kind) for j in range(costs.n_candidates)]
    pairs = costs.gather(np.where(weights > 0, np.inf, -1.0), np.arange(costs.n_candidates))
    sites = np.repeat(np.arange(costs.n_candidates), pairs.end - pairs.start)
    prices = pairs.cost * weights[pairs.client]
    shares: dict[int, list[Any]] = {i: [] for i in np.flatnonzero(weights > 0).tolist()}
    terms = []
    for i, j, price in zip(pairs.client.tolist(), sites.tolist(), prices.tolist(), strict=True):
        share = model.add_variable(f"x_{i}_{j}", 0, 1)
        terms.append(share * price)
        shares[i].append(share)
        model += share - opened[j] <= 0, f"open_{i}_{j}"
    for i, parts in shares.items():
        model += pulp.lpSum(parts) == 1, f"serve_{i}"
    model += pulp.lpSum(opened) <= k, "centres"
    model += pulp.lpSum(terms), "cost"
    return model


def write_model(model: Any, path: Path) -> None:
    """As .lp or .mps, by the suffix."""
    try:
        (model.writeLP if path.suffix.lower() == ".lp" else model.writeMPS)(str(path))
    except pulp.PulpError as error:
        if "(os error" in str(error):  # how PuLP 4 reports a full disk
            raise OSError(str(error)) from None
        raise
