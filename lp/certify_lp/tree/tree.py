"""Branch and cut from the root's multipliers, best bound first, on all cores."""

import heapq
import math
from collections import deque
from concurrent.futures import Future
from itertools import count
from typing import Any

import numpy as np

from certify_lp.arrays import Floats, Ints
from certify_lp.bracket import Bracket
from certify_lp.dual.ascent import MOST_PAIRS, Ascent
from certify_lp.dual.saddle import Iterate, Saddle, T
from certify_lp.dual.search import Search, Stored
from certify_lp.dual.valuation import CLOSED, Valuation, safe_rows
from certify_lp.threads import submit
from certify_lp.tree.cutting import Cutting
from certify_lp.tree.diving import dive
from certify_lp.tree.nodes import Case, Explorer, Outcome, fixings
from certify_lp.tree.record import Step, tree_evidence
from certify_lp.tree.tightened import Tightened

METHOD = "branch and cut on the LP relaxation"

_IN_FLIGHT = 8
"""Nodes under way at once. It is the same on any number of threads, and so is the tree."""
_MOST_BYTES = 1 << 30


def branch_and_cut(
    ascent: Ascent, bracket: Bracket[Any], search: Search, seed: int = 0, needs: tuple[Ints, ...] = ()
) -> None:
    """Raise the bracket's lower bound until it is done, or the tree outgrows its memory. Raises OutOfTime.

    With `needs`, the bound is for the solutions that have a centre in each of these sets, and its evidence
    is not a proof.
    """
    # Short rows are faster and nearly always enough; the bound is valid either way.
    for reach in (2.0, math.inf):
        root = ascent.best
        assert root is not None
        exact_radii = (
            root.multipliers.values + 1.001 * max(bracket.target - root.value, 0) + 1e-9 * ascent.scale
        )
        radii = np.minimum(exact_radii, root.multipliers.values + reach * ascent.scale)
        tree = _Tree(ascent, root, bracket, search, seed)
        if not tree.grow(radii, needs) or bracket.done or np.array_equal(radii, exact_radii):
            return


class _Tree:
    def __init__(
        self, ascent: Ascent, root: Valuation, bracket: Bracket[Any], search: Search, seed: int
    ) -> None:
        self.ascent, self.root, self.bracket, self.search = ascent, root, bracket, search
        self.rng = np.random.default_rng(seed)
        self.closed, self.opened, self.states, self.settled = fixings(root, bracket.target)
        self.survivors = np.flatnonzero(self.states != CLOSED)

    def grow(self, radii: Floats, needs: tuple[Ints, ...]) -> bool:
        """Returns whether every node was worked off."""
        costs, deadline = self.ascent.costs, self.bracket.deadline
        if not len(self.survivors) or costs.count(radii, self.survivors, deadline) > MOST_PAIRS:
            return False
        stored = Stored(
            self.survivors, costs.gather(radii, self.survivors, deadline), np.minimum(radii, costs.penalty)
        )
        rows = safe_rows(costs, stored.columns, radii)
        lp = Tightened(rows, self.ascent.scale, len(self.survivors), self.root.k, costs.integral, [])
        duals, openings, balance = self.ascent.iterate
        states, start = self.states[self.survivors], Iterate(duals, openings[self.survivors], balance)
        if T.get("v"):
            print(
                "tree",
                len(self.survivors),
                len(rows.cost),
                self.root.value,
                self.bracket.upper,
                deadline.elapsed,
            )
        needs = tuple(np.flatnonzero(np.isin(self.survivors, sites)) for sites in needs)
        cutting, pulled_at = Cutting(lp, states, start, self.bracket, self.rng), math.inf
        for number in count():
            saddle = cutting.saddle
            explorer = Explorer(cutting.lp, stored, self.search)
            case = Case(states, (), saddle.iterate, saddle.price, self.root.bound)
            valuation = explorer.valuation(saddle, case, self.bracket.target)
            self._offer(valuation.bound, Step(valuation.multipliers), cutting.lp)
            pays = cutting.pays
            if not self.bracket.done:
                self._round(
                    stored, dive(saddle, self.bracket, self.rng) if number % 4 == 3 or not pays else saddle
                )
            if self.bracket.done:
                return False
            if cutting.doubt > T.get("pd", 20) and self.bracket.upper < pulled_at:
                pulled_at = self.bracket.upper
                cutting.restart_from(np.isin(self.survivors, self.search.best).astype(np.float64))
            elif not pays:
                break
            cutting.cut()
        return self._branch(explorer, case._replace(needs=needs))

    def _round(self, stored: Stored, saddle: Saddle) -> None:
        m = len(stored.candidates)
        seed = int(self.rng.integers(2**31))
        centres, cost = self.search.rounded(stored, saddle.openings[:m], saddle.savings[:m], seed)
        if T.get("v"):
            print("   round", cost, self.bracket.upper, round(self.bracket.deadline.elapsed, 2))
        if cost < self.bracket.upper:
            self.search.offer(centres)

    def _offer(self, bound: float, top: Step, lp: Tightened) -> None:
        root = Step(self.root.multipliers, self.closed, self.opened, children=(top,))
        survivors = self.survivors
        self.bracket.offer_lower(
            min(bound, self.settled, self.bracket.upper), lambda: tree_evidence(root, lp, survivors), METHOD
        )

    def _branch(self, explorer: Explorer, first: Case) -> bool:
        bracket, top, numbers = self.bracket, Step(), count()
        waiting: list[tuple[float, float, int, Step, Case]] = [(first.bound, 0.0, next(numbers), top, first)]
        running: deque[tuple[Step, Case, Future[Outcome]]] = deque()
        settled, proof_bytes, done, its = math.inf, 0, 0, 0
        case_bytes = (first.start.duals.nbytes + first.start.openings.nbytes) + first.states.nbytes
        while waiting or running:
            has_room = proof_bytes + case_bytes * len(waiting) < _MOST_BYTES
            while waiting and len(running) < _IN_FLIGHT and has_room and not bracket.done:
                *_, step, case = heapq.heappop(waiting)
                if case.bound >= bracket.target:
                    settled = min(settled, case.bound)
                else:
                    running.append(
                        (step, case, submit(explorer.explore, case, bracket.goal(), done + len(running)))
                    )
            if not running:
                break
            step, _, future = running.popleft()
            outcome, done = future.result(), done + 1
            its += outcome.iterations
            step.take_over(outcome.step, len(outcome.children))
            for child, case in zip(step.children, outcome.children, strict=True):
                heapq.heappush(waiting, (case.bound, outcome.estimate, next(numbers), child, case))
            settled, proof_bytes = min(settled, outcome.settled), proof_bytes + step.size
            if outcome.centres is not None and outcome.cost < bracket.upper:
                self.search.offer(outcome.centres)
            unsettled = [case.bound for _, case, _ in running] + [entry[0] for entry in waiting[:1]]
            self._offer(min([settled, *unsettled]), top, explorer.lp)
            if T.get("v") and done & (done - 1) == 0:
                print(
                    "node",
                    done,
                    len(waiting),
                    its // done,
                    bracket.lower,
                    bracket.upper,
                    round(bracket.deadline.elapsed, 2),
                )
        T["nodes"] = done
        T["its"] = its
        return not waiting
