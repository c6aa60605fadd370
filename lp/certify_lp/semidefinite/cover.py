"""The best bounds so far for disjoint groups of points, which add up to a bound for all."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify_lp.bracket import Bracket
from certify_lp.evidence import NeighbourEvidence, SemidefiniteEvidence
from certify_lp.runtime.arrays import Ints
from certify_lp.semidefinite.group import Dual


class Part(NamedTuple):
    rows: Ints
    dual: Any
    """A semidefinite Dual, or one with the `bound` and `prices` of a neighbour bound."""


class Cover:
    """Each group is a run of leaves, and is filed under the first. Groups only ever grow."""

    def __init__(self, leaves: list[Ints], bracket: Bracket[Any]) -> None:
        self._leaves, self._bracket = leaves, bracket
        self._parts: list[Part | None] = [None] * len(leaves)
        self._bounds = np.zeros(len(leaves))

    def members(self, groups: int) -> list[Ints]:
        span = len(self._leaves) // groups
        return [np.concatenate(self._leaves[at : at + span]) for at in range(0, len(self._leaves), span)]

    def bound(self, position: int, groups: int) -> float:
        return float(self._bounds[self._covered(position, groups)].sum())

    def part(self, position: int, groups: int) -> Part | None:
        return self._parts[position * (len(self._leaves) // groups)]

    def offer(self, position: int, groups: int, part: Part, method: str) -> None:
        covered = self._covered(position, groups)
        # A trial may have put a larger group here, of which this is a part.
        last = next(filter(None, self._parts[covered.start :: -1]), None)
        is_inside = last is not None and len(last.rows) > len(part.rows) and part.rows[0] in last.rows
        if is_inside or part.dual.bound <= self.bound(position, groups):
            return
        self._parts[covered] = [part, *[None] * (covered.stop - covered.start - 1)]
        self._bounds[covered] = 0
        self._bounds[covered.start] = part.dual.bound
        self._report(list(filter(None, self._parts)), method)

    def _report(self, parts: list[Part], method: str) -> None:
        self._bracket.offer_lower(math.fsum(self._bounds), partial(evidence_of, parts), method)

    def _covered(self, position: int, groups: int) -> slice:
        span = len(self._leaves) // groups
        return slice(position * span, (position + 1) * span)


def evidence_of(parts: list[Part]) -> SemidefiniteEvidence:
    def joined(arrays: list[Any], kind: type, *shape: int) -> Any:
        return np.concatenate([np.empty((0, *shape), kind), *arrays])

    solved = [part for part in parts if isinstance(part.dual, Dual)]
    others = [part for part in parts if not isinstance(part.dual, Dual)]
    evidence = SemidefiniteEvidence(
        members=joined([rows for rows, _ in solved], np.int64),
        sizes=np.array([len(rows) for rows, _ in solved], np.int64),
        units=np.array([dual.unit for _, dual in solved]),
        caps=joined([dual.caps for _, dual in solved], np.int8),
        cut_counts=np.array([len(dual.cuts) for _, dual in solved], np.int64),
        cuts=joined([dual.cuts for _, dual in solved], np.int16, 3),
        multipliers=joined([dual.multipliers for _, dual in solved], np.float32),
    )
    if not others:
        return evidence
    return NeighbourEvidence(
        **vars(evidence),
        rows=np.concatenate([rows for rows, _ in others]),
        counts=np.array([len(rows) for rows, _ in others]),
        prices=np.concatenate([dual.prices for _, dual in others]),
    )
