"""Where to branch for free centres: on a box that holds a fractional number of them.

Such a branch can be evaded by sliding centres across the box's faces. So the best box is the one for which both
children have to slide farthest.
"""

from typing import NamedTuple

import numpy as np

from certify_lp.column_generation.master import RestrictedMaster
from certify_lp.column_generation.regions import Regions
from certify_lp.runtime.arrays import Floats, Ints


class BranchingParams(NamedTuple):
    boxes: int = 600  # Drawn at a node; they take about as long as two turns of its master.
    reach: tuple[float, float] = (0.15, 2.5)  # Their faces lie so many cluster radii from an open site,
    open_ended: float = 0.1  # but for this share, which lie at infinity.
    resolution: float = 12  # Faces lie on a grid of the boxes of a cover, with about so many lines a radius.
    undecided: float = 0.02  # A count that is nearer than this to a whole number isn't worth a branch.
    most_sites: int = 400  # The least open of any more hardly count.


PARAMS = BranchingParams()


class Branch(NamedTuple):
    corners: Floats
    most: int
    """One child has at most so many centres in the box, and the other more."""


def branches(master: RestrictedMaster, random: np.random.Generator, count: int) -> list[Branch]:
    """The most promising ones, which differ in the sites that they hold."""
    rows = np.argsort(-master.openings)[: min(np.count_nonzero(master.openings > 1e-3), PARAMS.most_sites)]
    if not len(rows):
        return []
    sites, openings = master.sites[rows], master.openings[rows]
    masses, radii = _clusters_at(master, sites)
    if not radii.all():  # Clusters without extent give a box no size.
        return []
    doubt = np.minimum(openings, np.abs(1 - openings)) + 1e-12
    seeds = random.choice(len(sites), PARAMS.boxes, p=doubt / doubt.sum())
    corners = _boxes_around(sites[seeds], radii[seeds], master.pricing.corners, random)
    apart = np.maximum(corners[:, :1] - sites, sites - corners[:, 1:])
    is_inside = Regions(corners).contain(sites)
    squares = np.where(is_inside, apart.max(axis=2) ** 2, np.square(np.maximum(apart, 0)).sum(axis=2))
    # Moving a median by δ costs about as much as moving a mean does, over four radii.
    prices = np.minimum(squares, 4 * radii**2) * (
        masses if master.pricing.power == 2 else masses / (4 * radii)
    )
    totals, order = is_inside @ openings, prices.argsort(axis=1)
    fractions, prices = totals % 1, np.take_along_axis(prices, order, axis=1)
    inside, shares = np.take_along_axis(is_inside, order, axis=1), openings[order]
    down, up = (
        _cheapest(prices, shares * inside, fractions),
        _cheapest(prices, shares * ~inside, 1 - fractions),
    )
    scores = down * up * (np.abs(fractions - 0.5) < 0.5 - PARAMS.undecided)
    chosen: list[int] = []
    while len(chosen) < count and scores[best := int(scores.argmax())] > 0:
        chosen.append(best)
        scores[(is_inside != is_inside[best]) @ openings < 0.2] = 0
    return [Branch(corners[at], int(totals[at])) for at in chosen]


def _clusters_at(master: RestrictedMaster, sites: Floats) -> tuple[Floats, Floats]:
    """The weight and the typical radius of the anchor's cluster that is nearest to each site."""
    (centres, labels, costs, _), pricing = master.anchor, master.pricing
    masses, totals = (np.bincount(labels, each, len(centres)) for each in (pricing.weights, costs))
    nearest = np.square(sites[:, None] - centres).sum(axis=2).argmin(axis=1)
    means = (totals + totals.mean()) / (masses + masses.mean())
    return masses[nearest] + 0.1 * masses.mean(), means[nearest] ** (1 / pricing.power)


def _boxes_around(middles: Floats, radii: Floats, root: Floats, random: np.random.Generator) -> Floats:
    shape = (len(middles), 2, middles.shape[1])
    typical = PARAMS.reach[0] * (PARAMS.reach[1] / PARAMS.reach[0]) ** random.random((len(middles), 1, 1))
    lengths = radii[:, None, None] * typical * np.exp(random.uniform(-0.7, 0.7, shape))
    lengths[random.random(shape) < PARAMS.open_ended] = np.inf
    wanted = middles[:, None] + lengths * np.array([[-1], [1]])
    corners = np.empty(shape)
    for axis, (low, high) in enumerate(root.T):
        lines = _grid_lines(low, high, float(radii.min()) / PARAMS.resolution)
        at: Ints = np.searchsorted(lines[1:-1], wanted[:, :, axis]) + np.array([0, 1])
        corners[:, :, axis] = np.concatenate([[-np.inf], lines[1:-1], [np.inf]])[at]
    return corners


def _grid_lines(low: float, high: float, spacing: float) -> Floats:
    """The faces that halving makes, to the last digit."""
    lines = np.array([low, high])
    while lines[1] - lines[0] > spacing and len(lines) < 2**12 and lines[0] < (lines[0] + lines[1]) / 2:
        lines = np.insert(lines, np.arange(1, len(lines)), (lines[:-1] + lines[1:]) / 2)
    return np.unique(lines) if low < high else lines


def _cheapest(prices: Floats, shares: Floats, wanted: Floats) -> Floats:
    """For each row, the cost of so much of the shares, which come in the order of their prices."""
    taken = np.diff(np.minimum(shares.cumsum(axis=1), wanted[:, None]), axis=1, prepend=0)
    return np.asarray((taken * prices).sum(axis=1))
