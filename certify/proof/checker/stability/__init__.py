"""How much a nearly optimal solution can regroup: at least what a rival does, and at most what the probes allow.

docs/evidence-stability.md has the arguments, whose names this follows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certify.proof.checker.problem import Floats, Ints, Mask, Problem
from certify.proof.checker.stability.budgets import Layout, Reference, matched_conclusion
from certify.proof.checker.stability.isolated import isolated_core
from certify.proof.checker.stability.probes import Probe, push_budget, surcharge_prices, triangle_budget
from certify.proof.checker.stability.shares import share_within


class Conclusion(NamedTuple):
    high: float
    firm: Mask


class StabilityProof(NamedTuple):
    reference: Reference
    probes: tuple[Probe, ...]


class Prover:
    """Draws the conclusions from probes whose bounds are known to be true."""

    def __init__(self, problem: Problem, k: int, labels: Ints, reference: Reference) -> None:
        self._problem, self._k, self._reference = problem, k, reference
        self._served = np.flatnonzero(problem.weights > 0)
        self._weights = problem.weights[self._served]
        self._agrees = (labels == reference.homes)[self._served]
        self.layout = Layout(problem, reference) if len(reference.anchors) else None

    def conclusion(self, threshold: float, probes: Sequence[Probe]) -> Conclusion:
        """About the solutions that cost at most `threshold`."""
        firm = np.full(len(self._served), self._k == 1)
        prices: list[Floats] = []
        with np.errstate(all="ignore"):
            if layout := self.layout:
                budgets = [
                    push_budget(layout, threshold, probe) for probe in probes if probe.method == "push"
                ]
                budgets.append(triangle_budget(layout, threshold))
                if matched := matched_conclusion(layout, budgets):
                    firm, prices = matched
                else:
                    fewer = {probe.n_fewer: probe.bound for probe in probes if probe.method == "fewer"}
                    firm |= isolated_core(layout, budgets, threshold, fewer)
            # Each surcharge matches clusters to centres in its own way, so its prices don't mix with others.
            alone = [
                surcharge_prices(self._problem, self._k, self._reference, threshold, probe)
                for probe in probes
                if probe.method == "surcharge"
            ]
            mixed = [(first + second) / 2 for at, first in enumerate(prices) for second in prices[:at]]
            options = [np.where(firm, np.inf, 0.0), *prices, *mixed, *alone]
            high = min(share_within(self._weights, np.where(self._agrees, each, 0.0)) for each in options)
        everyone = np.zeros(len(self._problem.weights), bool)
        everyone[self._served] = firm & self._agrees
        return Conclusion(high, everyone)
