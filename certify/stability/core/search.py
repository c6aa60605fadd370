"""Proves which clients all solutions within a cost limit group in the same way.

Each candidate that such solutions may use stands in for one centre. A client is in the core if its group
holds exactly one centre, and no possible pair of centres puts it as near to another group's.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from certify.stability.core.contenders import Contenders
from certify.stability.discrete import Discrete
from certify_lp.branch_and_cut.node import Node
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import CLOSED
from certify_lp.runtime.arrays import Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline

_CELLS_PER_BLOCK = 4_000_000
_NODES = (10, 100, 1000)  # For each question, so that easy ones are settled before hard ones.
_MOST_WORK = 10_000_000
"""Questions times nodes times clients, beyond which the undecided ones are not asked again."""


class CoreSearch:
    """`core` is valid whenever the work stops."""

    def __init__(self, discrete: Discrete, deadline: Deadline) -> None:
        self._discrete, self._costs, self._deadline = discrete, discrete.presolved.costs, deadline
        self.core = np.zeros(self._costs.n_clients, bool)
        self.moved = np.zeros(self._costs.n_clients, bool)

    def run(self, limit: float) -> None:
        best = self._discrete.best
        if not self._discrete.has_choice:
            self.core = _may_be_as_near(self._costs, best.nearest.first) < best.nearest.second
            return
        ascent = Ascent(self._discrete.problem, best)
        ascent.screening(best.cost, limit, self._deadline)
        contenders = Contenders(ascent, best, limit, self._deadline)
        self.moved = contenders.moved
        contenders.prove_filled(2)
        for nodes in _NODES:
            if (
                contenders.undecided * nodes * (self._costs.n_clients + 500) > _MOST_WORK
                and nodes > _NODES[0]
            ):
                return
            contenders.undecided = 0
            self._round(contenders, nodes)
            if not contenders.undecided:
                return

    def _round(self, contenders: Contenders, nodes: int) -> None:
        """Ask all that is still open, with this many nodes for a question."""
        if not contenders.is_filled.any():
            contenders.prove_filled(nodes, most_groups=8)
        if not contenders.is_filled.any():
            return
        for _ in contenders.thin_out(nodes):
            if contenders.is_filled.all():
                self._take_safe_clients(contenders, np.arange(contenders.k))
        contenders.prove_filled(4 * nodes)
        groups = np.flatnonzero(contenders.is_filled)
        if len(groups) < contenders.k:
            groups = groups[[contenders.has_at_most_one(group, nodes) for group in groups.tolist()]]
        self._take_safe_clients(contenders, groups)
        for clients, table in self._tables(contenders, groups):
            self._settle(contenders, clients, table, nodes)

    def _tables(self, contenders: Contenders, groups: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The undecided clients of these groups in blocks, each with its row of costs at the contenders."""
        position = self._discrete.best.nearest.position
        waiting = np.flatnonzero(np.isin(position, groups) & ~self.core & ~self.moved)
        step = 1 + _CELLS_PER_BLOCK // len(contenders.candidates)
        for at in range(0, len(waiting), step):
            self._deadline.check()
            clients = waiting[at : at + step]
            yield (
                clients,
                np.ascontiguousarray(self._costs.of_clients(clients).dense(contenders.candidates).T),
            )

    def _take_safe_clients(self, contenders: Contenders, groups: Ints) -> None:
        for clients, table in self._tables(contenders, groups):
            self.core[clients] = self._count_threats(contenders, clients, table) == 0

    def _count_threats(self, contenders: Contenders, clients: Ints, table: Floats) -> Ints:
        """How many contenders of other groups are as near as the farthest of the client's own."""
        is_own = contenders.groups == self._discrete.best.nearest.position[clients, None]
        is_alive = contenders.states != CLOSED
        farthest = _may_be_as_near(self._costs, table.max(axis=1, where=is_own & is_alive, initial=0))
        threats = (table <= farthest[:, None]) & (table < self._costs.big_m) & ~is_own & is_alive
        return np.asarray(threats.sum(axis=1))

    def _settle(self, contenders: Contenders, clients: Ints, table: Floats, nodes: int) -> None:
        """Refute each client's threats in turn, until all are gone or one stands. Easy clients go first."""
        waiting = deque(np.argsort(self._count_threats(contenders, clients, table), kind="stable").tolist())
        standing: Mask = np.zeros_like(contenders.clash)

        def questions() -> Iterator[tuple[tuple[int, int, Ints], Node, int]]:
            while waiting:
                self._deadline.check()
                row = waiting.popleft()
                if self.moved[clients[row]]:
                    continue
                own, rivals, flips = self._flips(contenders, clients[row], table[row])
                if not flips.any():
                    self.core[clients[row]] = True
                elif not (flips & standing[np.ix_(rivals, own)]).any():
                    likeliest = np.where(
                        flips, contenders.bounds[rivals, None] + contenders.bounds[own], np.inf
                    )
                    at = likeliest.min(axis=1).argmin()
                    node = contenders.root.closing(own[~flips[at]]).needing(rivals[[at]])
                    yield (row, int(rivals[at]), own[flips[at]]), node.needing(own[flips[at]]), nodes

        while waiting:
            for (row, rival, own), is_refuted in contenders.answers(questions()):
                if is_refuted:
                    contenders.clash[rival, own] = contenders.clash[own, rival] = True
                    waiting.appendleft(row)
                elif len(own) == 1:
                    standing[rival, own] = True

    def _flips(self, contenders: Contenders, client: int, costs: Floats) -> tuple[Ints, Ints, Mask]:
        """The client's own group, other contenders, and which possible pairs of those may take it away."""
        group = self._discrete.best.nearest.position[client]
        own = contenders.members(group)
        reach = _may_be_as_near(self._costs, costs[own])
        is_near = (costs <= reach.max()) & (costs < self._costs.big_m)
        rivals = np.flatnonzero(is_near & (contenders.groups != group) & (contenders.states != CLOSED))
        return own, rivals, (costs[rivals, None] <= reach) & ~contenders.clash[np.ix_(rivals, own)]


def _may_be_as_near(costs: Costs, values: Floats) -> Floats:
    """A computed cost above this is truly greater than one that was computed as `values`."""
    return values * (1 + 3 * costs.relative_error) + 3 * costs.absolute_error
