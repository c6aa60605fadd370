"""Exact evidence that two sets of centres cost the same, and that two candidates are the same."""

import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from certify.problem.instance import Instance, Objective
from certify.solver.presolve import Presolved, unit_costs
from certify_lp.costs.points import PointCosts
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints

_MOST_TERMS = 20_000
_MOST_ROOTS = 200


def cost_the_same(instance: Instance, first: Ints, second: Ints) -> bool:
    """False also where that is too hard to show. Both sets serve everyone."""
    centres = np.union1d(first, second)
    lengths = unit_costs(replace(instance, objective=Objective.KMEDIAN), centres)

    def within_rounding(values: Floats) -> Floats:
        return values * (1 + 1e-9) + 4 * lengths.absolute_error

    unshared = lengths.nearest(np.searchsorted(centres, np.setxor1d(first, second))).first
    least = lengths.nearest(np.arange(len(centres))).first
    rows = np.flatnonzero((unshared <= within_rounding(least)) & (instance.weights > 0))
    if not len(rows) or len(rows) * (instance.dimensions or 1) > _MOST_TERMS:
        return not len(rows)
    table = lengths.of_clients(rows).dense(np.arange(len(centres))).T
    difference: dict[Any, Fraction] = defaultdict(Fraction)
    for sign, solution in ((1, first), (-1, second)):
        for row, values in zip(rows.tolist(), table[:, np.searchsorted(centres, solution)], strict=True):
            near = np.flatnonzero(values <= within_rounding(values.min()))
            options = {_exact(instance, row, solution[at], values[at]) for at in near}
            if len(options) > 1 and instance.metric in (Metric.COSINE, Metric.HAVERSINE):
                return False
            difference[min(options)] += sign * Fraction(instance.weights[row])
    return _is_zero({square: factor for square, factor in difference.items() if factor and square})


def _exact(instance: Instance, row: int, candidate: int, length: float) -> Any:
    """The square of a pair's unweighted cost. On a sphere, the two ends stand for it."""
    square = Fraction(length) ** 2  # Rounded and given distances are exact.
    if instance.points is not None and instance.sites is not None:
        ends = tuple(instance.points[row].tolist()), tuple(instance.sites[candidate].tolist())
        if instance.metric in (Metric.COSINE, Metric.HAVERSINE):
            return frozenset(ends if ends[0] != ends[1] else ())
        steps = [abs(Fraction(a) - Fraction(b)) for a, b in zip(*ends, strict=True)]
        if instance.metric is Metric.EUCLIDEAN:
            square = sum((step * step for step in steps), Fraction())
        elif instance.metric is Metric.MANHATTAN:
            square = sum(steps, Fraction()) ** 2
    return square**instance.power


def _is_zero(terms: dict[Any, Fraction]) -> bool:
    """Whether Σ factor·√square is 0. Roots whose ratios are irrational can't cancel."""
    totals: dict[Fraction, Fraction] = {}
    for square, factor in terms.items():
        if isinstance(square, frozenset) or len(totals) * len(terms) > _MOST_ROOTS**2:
            return False
        for known in totals:
            if ratio := _rational_root(square / known):
                totals[known] += factor * ratio
                break
        else:
            totals[square] = factor
    return not any(totals.values())


def _rational_root(square: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return root if root * root == square else None


def twins_of(presolved: Presolved, centres: Ints) -> Ints:
    """The other merged candidates that equal a centre: merging spares fixed centres and sparse columns."""
    costs, matrix = presolved.costs, presolved.instance.matrix
    if isinstance(costs, PointCosts):
        suspects = np.flatnonzero(np.isin(costs.sites[:, 0], costs.sites[centres, 0]))
        keys = [(site + 0.0).tobytes() for site in costs.site_rows[suspects]]
    elif network := presolved.instance.network:
        suspects, keys = np.arange(costs.n_candidates), network.places[presolved.candidate_rows].tolist()
    elif isinstance(matrix, np.ndarray):
        heads = matrix[0, presolved.candidate_rows]
        suspects = np.flatnonzero(np.isin(heads, heads[centres]))
        keys = [(matrix[:, column] + 0.0).tobytes() for column in presolved.candidate_rows[suspects]]
    else:
        columns, suspects = matrix.tocsc(), np.arange(costs.n_candidates)
        spans = map(slice, columns.indptr[:-1], columns.indptr[1:])
        keys = [columns.indices[span].tobytes() + (columns.data[span] + 0.0).tobytes() for span in spans]
    taken = {keys[at] for at in np.searchsorted(suspects, centres)}
    return np.setdiff1d(suspects[[key in taken for key in keys]], centres)
