"""Shares the k centres among the parts, and so decides what each part has to prove next.

At the right price for a centre, every part chooses its share by itself. Where no price does that, two more prices
confine each share to a few numbers, and those are solved one by one as the sum needs them.
"""

import math
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from certify.proof.checker.kinds.parts import least_costs, least_sum
from certify.solver.discrete.parts.part import Part, Question


class Plan(NamedTuple):
    bound: float
    """On the sum of the parts' costs, before rounding errors."""
    questions: list[tuple[Part, Question]]


def priced_value(parts: list[Part], k: int, price: float) -> float:
    """The most that trees at this price can prove, as far as the known solutions show."""
    least = (min(each.cost + price * count for count, each in part.solutions.items()) for part in parts)
    return math.fsum(least) - price * k


def best_price(parts: list[Part], k: int, price: float, needed: float, integral: bool) -> float:
    """`price`, if it may still prove what is needed, since its trees are under way. Otherwise the best near it."""
    if priced_value(parts, k, price) >= needed:
        return price
    slopes = {
        max(float(f"{(fewer.cost - more.cost) / (high - low):.14g}"), 0.0)  # Equal but for rounding is equal.
        for part in parts
        for low, fewer in part.solutions.items()
        for high, more in part.solutions.items()
        if low < high
    }
    if integral:
        slopes = {float(rounded(slope)) for slope in slopes for rounded in (math.floor, math.ceil)}
    options = sorted(slopes | {price, 0.0})
    value = cache(
        lambda at: priced_value(parts, k, options[at])
    )  # It is concave, so bisection finds its peak.
    peak, now = (
        bisect_left(range(len(options) - 1), True, key=lambda at: value(at + 1) <= value(at)),
        options.index(price),
    )
    way = range(now, peak, 1 if peak > now else -1)
    at = bisect_left(way, True, key=lambda at: value(at) >= min(needed, value(peak)))
    return options[way[at] if at < len(way) else peak]


def plan(parts: list[Part], k: int, price: float, needed: float, integral: bool) -> Plan:
    """What is proved, and the questions whose answers would bring that to `needed`."""
    priced = [(part, Question(min(len(part.sites), k), price)) for part in parts]
    bound = (
        math.fsum(part.answers[each].bracket.lower for part, each in priced if each in part.answers)
        - price * k
    )
    lack = needed - priced_value(parts, k, price)
    if (questions := _open(priced)) or lack <= 0:
        return Plan(bound, questions)
    step = math.ceil(lack) if integral else 2.0 ** math.ceil(math.log2(lack))
    aside = [
        (part, Question(each.most, max(price + side, 0))) for part, each in priced for side in (-step, step)
    ]
    if questions := _open(aside):
        return Plan(bound, questions)
    tables = [least_costs(part.claims, part.problem.n_fixed, each.most) for part, each in priced]
    bound, shares = least_sum(tables, k)
    unsure = [
        (part, Question(share, 0.0))
        for part, table, share in zip(parts, tables, shares, strict=True)
        if table[share] < part.known_costs[: share + 1].min()
    ]
    return Plan(bound, _open(unsure))


def _open(questions: list[tuple[Part, Question]]) -> list[tuple[Part, Question]]:
    return [(part, question) for part, question in questions if not part.is_answered(question)]
