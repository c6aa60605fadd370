"""Algorithm 4 as a PuLP model. Its names are made of indices only, so no user's text reaches a model file."""

from pathlib import Path
from typing import Any

import numpy as np
import pulp

from certify_lp.problem import LocationProblem
from certify_lp.runtime.arrays import Floats


def build_model(
    problem: LocationProblem, weights: Floats, integer: bool, penalty: float | None = None
) -> Any:
    """The problem's costs are unweighted. Clients of weight 0 and pairs that can't serve are left out."""
    costs, k, terms, loads = problem.costs, problem.k, problem.terms, problem.loads
    model = pulp.LpProblem("clustering", pulp.LpMinimize)
    kind = pulp.LpInteger if integer else pulp.LpContinuous
    forced = set(problem.fixed.tolist())
    opened = [model.add_variable(f"y_{j}", int(j in forced), 1, kind) for j in range(costs.n_candidates)]
    pairs = costs.gather(np.where(weights > 0, np.inf, -1.0), np.arange(costs.n_candidates))
    sites = np.repeat(np.arange(costs.n_candidates), pairs.end - pairs.start)
    prices = pairs.cost * weights[pairs.client]
    shares: dict[int, list[Any]] = {i: [] for i in np.flatnonzero(weights > 0).tolist()}
    charges = [opened[j] * cost for j, cost in enumerate(terms.opening.tolist())]
    carried: list[list[Any]] = [[] for _ in opened]
    for i, j, price in zip(pairs.client.tolist(), sites.tolist(), prices.tolist(), strict=True):
        share = model.add_variable(f"x_{i}_{j}", 0, 1, kind if loads else pulp.LpContinuous)
        if loads:
            carried[j].append((share, float(loads.demands[i])))
        charges.append(share * price)
        shares[i].append(share)
        model += share - opened[j] <= 0, f"open_{i}_{j}"
    outliers = []
    for i, parts in shares.items():
        if penalty is not None:
            parts.append(model.add_variable(f"u_{i}", 0, 1))
            charges.append(parts[-1] * (penalty * float(weights[i])))
        if terms.outliers:
            parts.append(model.add_variable(f"o_{i}", 0, 1, kind))
            outliers.append(parts[-1])
        model += pulp.lpSum(parts) == 1, f"serve_{i}"
    for j, parts in enumerate(carried):
        if loads and loads.has_capacities:
            load = pulp.lpSum(share * demand for share, demand in parts)
            model += load - opened[j] * float(loads.capacities[j]) <= 0, f"capacity_{j}"
        if loads and loads.sizes:
            size = pulp.lpSum(share for share, _ in parts)
            model += size - opened[j] * loads.sizes.most <= 0, f"most_{j}"
            model += size - opened[j] * loads.sizes.least >= 0, f"least_{j}"
    model += pulp.lpSum(opened) == k if problem.opens_exactly_k else pulp.lpSum(opened) <= k, "centres"
    if outliers:
        model += pulp.lpSum(outliers) <= terms.outliers, "outliers"
    model += pulp.lpSum(charges), "cost"
    return model


def write_model(model: Any, path: Path) -> None:
    """As .lp or .mps, by the suffix."""
    try:
        (model.writeLP if path.suffix.lower() == ".lp" else model.writeMPS)(str(path))
    except pulp.PulpError as error:
        if "(os error" in str(error):  # how PuLP 4 reports a full disk
            raise OSError(str(error)) from None
        raise
