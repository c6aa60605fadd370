"""Small results of every shape that a report has to cope with."""

from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import certify

IRIS, SPECIES = load_iris(return_X_y=True)
NAMES = [
    "$a_1$ & <b>x</b> for $5",
    "Санкт-Петербург",
    "東京",
    r"\frac{1}{ 100%",
    "long name " * 30,
    "x" * 160,
]
COLUMNS = ["$ per $m^2$ " + "and so on " * 15, r"<i>$\beta$</i>"]


def blobs(n, d=2):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + 6 * rng.integers(0, 3, (n, d))


def named():
    return pd.DataFrame(blobs(24), [f"{NAMES[row % 6]} {row}" for row in range(24)], COLUMNS)


def towns():
    return pd.DataFrame(blobs(150), [f"town {row}" for row in range(150)], ["x", "y"])


def distances():
    return cdist(blobs(60), blobs(12) + 0.5)


_RECIPES = {
    "iris": lambda: certify.solve(IRIS, 3, objective="kmeans", centers="data"),
    "free": lambda: certify.solve(IRIS, 2, objective="kmeans", standardize=True, gap=0.05),
    "one centre": lambda: certify.solve(IRIS, 1),
    "many centres": lambda: certify.solve(blobs(200), 60, gap=0.05),
    "many sites": lambda: certify.solve(towns(), 70, gap=0.05),
    "today's sites": lambda: certify.audit(named(), sites=list(named().index[:5]), unit="$km$"),
    "one column": lambda: certify.solve(IRIS[:, 2:3], 4),
    "cost 0": lambda: certify.solve(np.ones((5, 3)), 2),
    "far out": lambda: certify.solve(blobs(40) * 1e-3 + 1e9, 3, objective="kmeans", centers="data"),
    "huge": lambda: certify.solve(blobs(40, 3) * 1e40, 3, objective="kmeans", centers="data"),
    "names": lambda: certify.solve(named(), 6, fixed=list(range(6))),
    "matrix": lambda: certify.solve(distances(), 3, metric="precomputed"),
    "sparse": lambda: certify.solve(csr_array(distances() * (distances() < 12)), 5, metric="precomputed"),
    "graph": lambda: certify.solve(nx.les_miserables_graph(), 4),
    "globe": lambda: certify.solve(
        blobs(50), 4, metric="haversine", candidates=blobs(9) + 1, fixed=[0], weights=np.arange(50)
    ),
    "none found": lambda: replace(result("sparse"), clustering=None, status=certify.Status.TIME_LIMIT),
    "audit": lambda: certify.audit(IRIS, SPECIES, objective="kmeans", centers="data"),
    "audit of the best": lambda: certify.audit(
        IRIS, result("iris").labels, objective="kmeans", centers="data"
    ),
    "audit with names": lambda: certify.audit(named(), [NAMES[row % 5] for row in range(24)]),
    "sweep": lambda: certify.sweep(blobs(90), range(1, 13), objective="kmeans", centers="data"),
    "sweep of one": lambda: certify.sweep(IRIS, [1]),
    "analysis": lambda: certify.analyze(result("iris")),
    "analysis of free centres": lambda: certify.analyze(result("free")),
    "analysis of one centre": lambda: certify.analyze(result("one centre")),
    "analysis of cost 0": lambda: certify.analyze(result("cost 0")),
    "analysis of nothing": lambda: certify.analyze(result("none found")),
    "analysis of a matrix": lambda: certify.analyze(result("sparse")),
    "analysis of an audit": lambda: certify.analyze(result("audit with names")),
    "analysis without time": lambda: certify.analyze(result("iris"), time_limit=1e-9),
}
CASES = list(_RECIPES)


@cache
def result(case):
    return _RECIPES[case]()
