"""Problems whose gaps lie apart, and their optima by a solver that shares nothing with ours."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp


def islands(seed, n_islands=4, n=16, m=9):
    """(matrix, k, keywords): blocks of random costs, of which neighbours share some clients, with any conditions."""
    rng = np.random.default_rng(seed)
    near = np.kron(np.eye(n_islands), np.ones((n, m))) * (rng.random((n * n_islands, m * n_islands)) < 0.45)
    near += np.kron(np.eye(n_islands, k=1), np.ones((n, m))) * (
        rng.random(near.shape) < rng.choice([0, 0.02])
    )
    matrix = np.where(near, rng.uniform(0, 12, near.shape), 60)
    is_whole = rng.random() < 0.6
    options = {
        "weights": rng.integers(1, 4, len(matrix)),
        "fixed": rng.choice(m * n_islands, 2, replace=False).tolist(),
        "penalty": 40.0,
        "opening_costs": rng.integers(0, 30, m * n_islands) * (1 if is_whole else 0.7),
    }
    keywords = {name: value for name, value in options.items() if rng.random() < 0.25}
    if "penalty" in keywords and rng.random() < 0.5:
        keywords["max_distance"] = 10.5
    k = int(rng.integers(2 * n_islands, 4 * n_islands))
    return np.floor(matrix) if is_whole else matrix, k, {"metric": "precomputed", **keywords}


def optimum_by_highs(
    matrix, k, metric, weights=1, fixed=(), penalty=1e6, opening_costs=0, max_distance=np.inf
):
    """Each client has a share for each pair that is cheaper than its dearest, and one for all others."""
    (n, m), weights = matrix.shape, np.broadcast_to(weights, len(matrix))
    costs = np.minimum(np.where(matrix <= max_distance, matrix, np.inf), penalty) * weights[:, None]
    client, site = np.nonzero(costs < costs.max(axis=1, keepdims=True))
    objective = np.concatenate([np.broadcast_to(opening_costs, m), costs[client, site], costs.max(axis=1)])
    clients, sites, nothing = sparse.eye(n, format="csr"), sparse.eye(m, format="csr"), sparse.csr_array
    serve = sparse.hstack([nothing((n, m)), clients[client].T, clients])
    opened = sparse.hstack([-sites[site], sparse.eye(len(site)), nothing((len(site), n))])
    is_site = np.arange(len(objective)) < m
    found = milp(
        objective,
        constraints=[
            LinearConstraint(serve, 1, 1),
            LinearConstraint(opened, ub=0),
            LinearConstraint(is_site, ub=k),
        ],
        integrality=is_site,
        bounds=(np.isin(np.arange(len(objective)), fixed), 1),
        options={"mip_rel_gap": 0},
    )
    centres = found.x[:m] > 0.5
    return objective[:m][centres].sum() + costs[:, centres].min(axis=1).sum()
