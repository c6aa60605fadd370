"""Chooses the axes along which boxes are split."""

from typing import NamedTuple

import numpy as np

from certify.proof.checker.frame import Frame
from certify.search.lloyd import Cloud, Fit
from certify_lp.arrays import Floats


class View(NamedTuple):
    """A cloud as the boxes see it."""

    cloud: Cloud
    origin: Floats
    axes: Floats
    """No rows if the points are taken as they are."""
    frame: Frame | None = None
    is_whole: bool = True
    """Whether it keeps all but a negligible part of each cost."""

    def inward(self, centres: Floats) -> Floats:
        return (centres - self.origin) @ self.axes.T if self.frame else centres

    def outward(self, centres: Floats) -> Floats:
        return centres @ self.axes + self.origin if self.frame else centres

    def original_bound(self, bound: float) -> float:
        return self.frame.original_bound(bound) * (1 - 1e-14) if self.frame else bound


def plain_view(cloud: Cloud) -> View:
    dimensions = cloud.points.shape[1]
    return View(cloud, np.zeros(dimensions), np.empty((0, dimensions)))
