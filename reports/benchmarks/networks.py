"""Large road-like networks, all of whose nodes are candidates.

One row runs alone as `python -m reports.benchmarks.networks KIND NODES K GAP [SEED]`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

import certify
from reports.benchmarks.harness import Table, in_new_process, peak_megabytes, timed

Arcs = tuple[np.ndarray, np.ndarray, np.ndarray]
HEADER = ["network", "nodes", "k", "asked", "gap", "solve (s)", "CPU (s)", "peak (MB)"]
HEADER += ["save (s)", "check (s)", "check's peak (MB)"]


def _both_ways(tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray) -> Arcs:
    return np.append(tails, heads), np.append(heads, tails), np.tile(lengths, 2)


def _roads_between(
    places: np.ndarray, rng: np.random.Generator, share: float = 0.2
) -> tuple[Arcs, np.ndarray]:
    """A spanning tree and a share of the other Delaunay edges. A fifth gives 2.8 roads a node.

    Also returns which edges are in the tree.
    """
    corners = Delaunay(places).simplices
    ends = np.unique(np.sort(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]])), axis=0).T
    lengths, n = np.hypot(*(places[ends[0]] - places[ends[1]]).T), len(places)
    tree = minimum_spanning_tree(coo_array((lengths, tuple(ends)), (n, n))).tocoo()
    in_tree = np.isin(ends[0].astype(np.int64) * n + ends[1], tree.row.astype(np.int64) * n + tree.col)
    kept = in_tree | (rng.random(len(lengths)) < share)
    bends = rng.uniform(1, 1.3, kept.sum())
    return (ends[0][kept], ends[1][kept], lengths[kept] * bends), in_tree[kept]


def country(n: int, rng: np.random.Generator) -> Arcs:
    """Junctions spread evenly, with lengths in kilometres."""
    return _both_ways(*_roads_between(100 * rng.random((n, 2)), rng)[0])


def mesh(n: int, rng: np.random.Generator) -> Arcs:
    """The same with a road to every neighbour, so that distances are nearly straight lines."""
    return _both_ways(*_roads_between(100 * rng.random((n, 2)), rng, 1)[0])


def towns(n: int, rng: np.random.Generator) -> Arcs:
    """Towns of very different sizes, with travel times. Long roads are fast, and some streets are one-way."""
    sizes = 1 / np.arange(1, 61)
    town = rng.choice(len(sizes), n, p=sizes / sizes.sum())
    places = 100 * rng.random((len(sizes), 2))[town] + rng.normal(size=(n, 2)) * 5 * sizes[town, None] ** 0.4
    places[: n // 4] = 100 * rng.random((n // 4, 2))
    (tails, heads, lengths), in_tree = _roads_between(places, rng)
    speeds = np.where(lengths > np.quantile(lengths, 0.8), 90, rng.choice([30, 50], len(lengths)))
    kept = np.append(np.ones(len(tails), bool), in_tree | (rng.random(len(tails)) < 0.7))
    tails, heads, minutes = (each[kept] for each in _both_ways(tails, heads, 60 * lengths / speeds))
    return tails, heads, minutes


def streets(n: int, rng: np.random.Generator) -> Arcs:
    """A square grid in which every block has its own length in whole metres."""
    side, nodes = int(np.ceil(np.sqrt(n))), np.arange(n)
    east, south = nodes[(nodes % side < side - 1) & (nodes < n - 1)], nodes[: n - side]
    tails, heads = np.append(east, south), np.append(east + 1, south + side)
    return _both_ways(tails, heads, rng.integers(50, 151, len(tails)).astype(float))


KINDS = {kind.__name__: kind for kind in (towns, mesh, country, streets)}


def write_network(path: Path, kind: str, n: int, seed: int) -> None:
    """As a list of arcs, in random order."""
    rng = np.random.default_rng(seed)
    tails, heads, lengths = KINDS[kind](n, rng)
    names = rng.permutation(n)
    rows = rng.permutation(np.column_stack([names[tails], names[heads], lengths]))
    np.savetxt(path, rows, ["%d", "%d", "%.17g"], ",", header="source,target,length", comments="")


def _solved(path: Path, proof: Path, k: int, gap: float, limit: float, seed: int) -> tuple[object, ...]:
    result, seconds = timed(certify.solve, path, k, gap=gap, time_limit=limit, seed=seed, format="arcs")
    used, saving = time.process_time(), timed(certify.save, result, proof)[1]
    return f"{result.gap:.3%}", seconds, used, peak_megabytes(), saving


def _checked(path: Path, proof: Path) -> tuple[float, int]:
    verdict, seconds = timed(certify.verify, proof, path)
    assert verdict.valid, verdict.reason
    return seconds, peak_megabytes()


def measure(kind: str, n: int, k: int, gap: float, seed: int = 0) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as folder:
        path, proof = Path(folder) / "roads.csv", Path(folder) / "roads.proof"
        write_network(path, kind, n, seed)
        solved = in_new_process(_solved, path, proof, k, gap, 60 if n <= 20_000 else 300, seed)
        return kind, f"{n:,}", k, f"{gap:.1%}", *solved, *in_new_process(_checked, path, proof)


def _table(cases: list[tuple[str, int, int, float, int]]) -> Table:
    summary = "The solve and the check each have a process of their own, and include reading the file."
    summary += " The limit is 60 s up to 20,000 nodes, and 300 s beyond."
    table = Table("Large networks", HEADER, summary=summary)
    for case in cases:
        table.add(*measure(*case))
    return table


def run(quick: bool) -> list[Table]:
    sizes = [(3000, 10, 1e-3)] if quick else [(20_000, 10, 1e-3), (20_000, 100, 1e-3), (100_000, 200, 5e-3)]
    return [_table([(kind, *size, 0) for size in sizes for kind in ("towns", "country", "streets")])]


if __name__ == "__main__":
    name, nodes, centres, asked, *rest = sys.argv[1:]
    print(_table([(name, int(nodes), int(centres), float(asked), int(rest[0]) if rest else 0)]).markdown())
