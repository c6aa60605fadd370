"""Shortest paths from every node of a graph to its candidates."""

import numpy as np

from certify.errors import InputError
from certify.problem.arrays import LARGEST_VALUE
from certify.problem.network import Network
from certify_lp.runtime.arrays import Floats, Ints

_MOST_NODES = 4_000_000  # One table of the checker's searches then takes 2 GB.
_FLOYD_NODES = 1200  # Up to here, n³ steps on bytes take less time than n searches.
_MANY_NODES = 1500
"""With no more, all shortest paths take a fraction of a second. Fingerprints in proofs depend on this number."""


def shortest_paths(
    n: int,
    tails: Ints,
    heads: Ints,
    lengths: Floats,
    directed: bool,
    targets: Ints | None = None,
) -> Floats | Network:
    """Nodes by targets, inf where there is no way. Of parallel edges the shortest counts.

    A large network is returned in place of its matrix.
    """
    if n > _MOST_NODES:
        raise InputError(f"the network has {n:,} nodes, and the limit is {_MOST_NODES:,}")
    m = n if targets is None else len(targets)
    if not directed:
        tails, heads, lengths = np.append(tails, heads), np.append(heads, tails), np.tile(lengths, 2)
    if n <= min(_FLOYD_NODES, _MANY_NODES) and 4 * m >= n and np.array_equal(lengths, np.floor(lengths)):
        for dtype in (np.uint8, np.uint16):
            distances = _in_small_integers(n, tails, heads, lengths, dtype)
            if distances is not None:
                return distances if targets is None else distances[:, targets]
    network = _network(n, tails, heads, lengths, targets)
    may_be_too_long = network.backward.data.sum() > LARGEST_VALUE  # The matrix shows which distance is.
    return np.asarray(network) if n <= _MANY_NODES or may_be_too_long else network


def _in_small_integers(
    n: int, tails: Ints, heads: Ints, lengths: Floats, dtype: type[np.uint8 | np.uint16]
) -> Floats | None:
    """Floyd and Warshall's method, which vector instructions make the fastest. None if a path is too long."""
    far = np.iinfo(dtype).max // 2
    if lengths.max(initial=0) >= far:
        return None
    distances = np.full((n, n), far, dtype)
    np.minimum.at(distances, (tails, heads), lengths.astype(dtype))
    np.fill_diagonal(distances, 0)
    detours = np.empty_like(distances)
    for via in range(n):
        detours[:] = distances[:, via, None]
        detours += distances[via]
        np.minimum(distances, detours, out=distances)
    return distances.astype(np.float64) if distances.max() < far else None


def _network(n: int, tails: Ints, heads: Ints, lengths: Floats, targets: Ints | None) -> Network:
    from scipy.sparse import csr_array

    usable = np.flatnonzero((tails != heads) & (lengths < np.inf))
    order = usable[np.argsort(lengths[usable], kind="stable")]
    kept = order[np.unique((tails * n + heads)[order], return_index=True)[1]]
    ends = heads[kept].astype(np.int32), tails[kept].astype(np.int32)
    return Network(csr_array((lengths[kept], ends), (n, n)), targets)
