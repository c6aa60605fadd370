"""What a node of the tree for free centres has decided: how many centres lie in each of some boxes."""

from typing import NamedTuple

import numpy as np

from certify_lp.lagrangian.pdhg import NO_CONSTRAINTS
from certify_lp.lagrangian.pdhg_kernels import SideConstraints
from certify_lp.runtime.arrays import Floats, Mask


class Regions(NamedTuple):
    """Region r holds the places from `corners[r, 0]` up to, but without, `corners[r, 1]`."""

    corners: Floats = np.empty((0, 2, 0))
    signs: Floats = np.empty(0)
    """1 where a region has at least its count of centres, and -1 where it has at most so many."""
    counts: Floats = np.empty(0)
    multipliers: Floats = np.empty(0)

    @property
    def bonuses(self) -> Floats:
        """What each region adds to ρ inside it."""
        return self.signs * self.multipliers

    @property
    def constant(self) -> float:
        """What they all add to the bound."""
        return float(self.bonuses @ self.counts) if len(self.signs) else 0.0

    def with_one(self, corners: Floats, sign: int, count: int, multiplier: float) -> "Regions":
        added = (np.append(old, new) for old, new in zip(self[1:], (sign, count, multiplier), strict=True))
        return Regions(np.array([*self.corners, corners]), *added)

    def contain(self, places: Floats) -> Mask:
        """A row for each region."""
        return np.asarray(((self.corners[:, :1] <= places) & (places < self.corners[:, 1:])).all(axis=2))

    def bonus_at(self, places: Floats) -> Floats:
        return self.bonuses @ self.contain(places) if len(self.signs) else np.zeros(len(places))

    def constraints(self, places: Floats) -> SideConstraints:
        if not len(self.signs):
            return NO_CONSTRAINTS
        regions, sites = np.nonzero(self.contain(places))
        start = np.searchsorted(regions, np.arange(len(self.signs) + 1)).astype(np.uint32)
        return SideConstraints(start, sites.astype(np.uint32), self.signs[regions], self.signs * self.counts)

    def walls(self, places: Floats) -> Floats:
        """For each place, the corners of a box around it in which its bonus can't fall."""
        if not len(self.signs):
            return np.empty((0, 2, places.shape[1]))
        low, high, is_inside = self.corners[:, :1], self.corners[:, 1:], self.contain(places)[:, :, None]
        stays = is_inside & (self.bonuses > 0)[:, None, None]
        # To keep out of a region, it is enough to keep off the face that is farthest away.
        apart = np.maximum(low - places, places - high)
        avoids = ~is_inside & (self.bonuses < 0)[:, None, None] & (apart == apart.max(axis=2, keepdims=True))
        least = np.where(stays, low, np.where(avoids & (places >= high), high, -np.inf)).max(axis=0)
        most = np.where(stays, high, np.where(avoids & (places < low), low, np.inf)).min(axis=0)
        return np.stack([least, np.nextafter(most, -np.inf)], axis=1)


NO_REGIONS = Regions()


def slid_across(corners: Floats, places: Floats, root: Floats, most: int) -> Floats:
    """The nearest places on the other side of the region's faces, for those that have least far to go."""
    low, high = corners[0], np.nextafter(corners[1], -np.inf)
    moved, rows = np.clip(places, low, high), np.flatnonzero(((low <= places) & (places <= high)).all(axis=1))
    faces = np.concatenate([np.nextafter(low, -np.inf), corners[1]])
    nearest = np.abs(np.tile(places[rows], 2) - faces).argmin(axis=1)
    moved[rows, nearest % places.shape[1]] = faces[nearest]
    return np.asarray(np.clip(moved[np.argsort(np.square(moved - places).sum(axis=1))[: most + 8]], *root))
