"""Algorithm 4 with its side conditions, as a sparse matrix. HiGHS, PuLP and model files all get it from here."""

from typing import Any, NamedTuple

import numpy as np

from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import CLOSED, NO_TERMS, OPEN, Loads, States, Terms
from certify_lp.runtime.arrays import Floats, Ints, Mask


class Block(NamedTuple):
    """Consecutive variables or rows of one kind, with the client and the candidate that each is about."""

    span: slice
    clients: Ints | None
    candidates: Ints | None


class Lp(NamedTuple):
    matrix: Any
    """Sparse, by columns."""
    costs: Floats
    lowest: Floats
    highest: Floats
    row_lowest: Floats
    """Either -inf or `row_highest`."""
    row_highest: Floats
    variables: dict[str, Block]
    rows: dict[str, Block]
    is_whole: Mask
    """The variables that are 0 or 1 in a clustering, and that can't be left to the others to make so."""


class Limit(NamedTuple):
    """A candidate's clients use at most its room, times its opening."""

    uses: Floats
    rooms: Floats


def limits_of(loads: Loads) -> dict[str, Limit]:
    limits = {"capacity": Limit(loads.demands, loads.capacities)} if loads.has_capacities else {}
    if loads.sizes:
        each, everywhere = np.ones(len(loads.demands)), np.ones(len(loads.capacities))
        limits["most"] = Limit(each, loads.sizes.most * everywhere)
        limits["least"] = Limit(-each, -loads.sizes.least * everywhere)
    return limits


def location_lp(
    pairs: Rows,
    states: States,
    k: int,
    terms: Terms = NO_TERMS,
    loads: Loads | None = None,
    may_leave_out: bool = True,
    opens_exactly_k: bool = False,
) -> Lp:
    """x serves a client from a candidate, y opens one, u leaves a client out at its cap, and o as an outlier."""
    from scipy import sparse

    n, m, limits = len(pairs.cap), len(states), limits_of(loads) if loads else {}
    clients, candidates = np.arange(n), np.arange(m)
    client, site = np.repeat(clients, np.diff(pairs.start)), pairs.site.astype(np.int64)
    variables = _blocks(
        x=(client, site),
        y=(None, candidates),
        u=(clients[: n * may_leave_out], None),
        o=(clients[: n * bool(terms.outliers)], None),
    )
    rows = _blocks(
        serve=(clients, None),
        open=(client, site),
        **dict.fromkeys(limits, (None, candidates)),
        centres=(None, None),
        **({"outliers": (None, None)} if terms.outliers else {}),
    )
    x, y, u, o = (np.arange(span.start, span.stop, dtype=np.int32) for span, _, _ in variables.values())

    entries: list[tuple[str, Any, Any, Any]] = [  # the kind of row, which of them, variables, coefficients
        ("serve", client, x, 1.0),
        ("serve", clients[: len(u)], u, 1.0),
        ("serve", clients[: len(o)], o, 1.0),
        ("open", x, x, 1.0),
        ("open", x, y[site], -1.0),
        ("centres", 0, y, 1.0),
    ]
    for name, (uses, rooms) in limits.items():
        entries += [(name, site, x, uses[client]), (name, candidates, y, -rooms)]
    if terms.outliers:
        entries.append(("outliers", 0, o, 1.0))
    height, width = rows["centres"].span.stop + bool(terms.outliers), variables["o"].span.stop
    parts = (
        np.broadcast_arrays(np.asarray(rows[name].span.start + which, np.int32), columns, values)
        for name, which, columns, values in entries
    )
    row, column, value = map(np.concatenate, zip(*parts, strict=True))

    row_lowest, row_highest = np.full(height, -np.inf), np.zeros(height)
    row_lowest[:n] = row_highest[:n] = 1
    row_highest[rows["centres"].span] = k
    if opens_exactly_k:
        row_lowest[rows["centres"].span] = k
    if terms.outliers:
        row_highest[rows["outliers"].span] = terms.outliers

    # Shares get no upper bounds, whose duals would take a part of the clients'.
    costs, lowest, highest = np.zeros(width), np.zeros(width), np.full(width, np.inf)
    costs[x], costs[y], costs[u] = pairs.cost, terms.opening if terms.has_opening else 0, pairs.cap[: len(u)]
    lowest[y], highest[y] = states == OPEN, states != CLOSED
    is_whole = np.ones(width, bool)
    is_whole[x], is_whole[u] = loads is not None, False
    matrix = sparse.csc_array((value, (row, column)), (height, width))
    return Lp(matrix, costs, lowest, highest, row_lowest, row_highest, variables, rows, is_whole)


def _blocks(**kinds: tuple[Ints | None, Ints | None]) -> dict[str, Block]:
    blocks, head = {}, 0
    for name, (clients, candidates) in kinds.items():
        size = next((len(indices) for indices in (clients, candidates) if indices is not None), 1)
        blocks[name], head = Block(slice(head, head + size), clients, candidates), head + size
    return blocks
