"""The principal axes of the points: how many of them matter, and whether boxes should follow them."""

from typing import NamedTuple

import numpy as np

from certify.proof.checker.frame import Frame
from certify_lp.geometry.pca import principal_axes
from certify_lp.geometry.point_set import Fit, PointSet
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.blas import single_threaded_blas

MOST_AXES = 24  # Boxes have given up long before.
_SAMPLE = 2_000_000  # Values; the axes only steer the work, so they may be rough.
_NEGLIGIBLE = 0.02  # Of the cost; an axis with less adds few boxes.


class View(NamedTuple):
    """Coordinates along `axes` from `origin`, or with no axes the points as they are."""

    origin: Floats
    axes: Floats

    def frame(self, cloud: PointSet) -> Frame:
        return Frame(cloud.points, cloud.weights, cloud.power, self.origin, self.axes)

    def outward(self, places: Floats) -> Floats:
        return np.einsum("ij,jk->ik", places, self.axes) + self.origin if len(self.axes) else places.copy()

    def leading(self, count: int) -> "View":
        return View(self.origin, self.axes[:count])


def plain_view(dimensions: int) -> View:
    return View(np.zeros(dimensions), np.empty((0, dimensions)))


class Shape(NamedTuple):
    dimensions: int
    """How many principal axes it takes to leave out little of a clustering's squared distances."""
    principal: View
    view: View
    """The view in which boxes are fewest."""


def shape_of(cloud: PointSet, fit: Fit) -> Shape:
    n, d = cloud.points.shape
    plain = plain_view(d)
    if d <= 2:
        return Shape(d, plain, plain)
    rows = slice(None, None, 1 + n * d * min(n, d) // (500 * _SAMPLE) + n * d // _SAMPLE)
    shares = cloud.weights[rows] / cloud.weights[rows].sum()
    origin = np.einsum("i,ij->j", shares, cloud.points[rows])
    scaled = (cloud.points[rows] - origin) * np.sqrt(shares)[:, None]
    with single_threaded_blas():
        axes = principal_axes(scaled, min(MOST_AXES, len(scaled)), np.random.default_rng(0), steps=2)
        variances = np.square(scaled @ axes.T).sum(axis=0)
    own = np.square(scaled).sum(axis=0)
    within = float((shares * fit.first[rows] ** 2).sum())
    left = own.sum() - np.cumsum(variances)
    dimensions = min(1 + int(np.count_nonzero(left > _NEGLIGIBLE * within + 1e-14 * own.sum())), d)
    principal = View(origin, axes)
    # An axis costs boxes in proportion to its length, once that exceeds the size of a small box.
    floor = 0.01 * within + 1e-300
    saving = float(np.log1p(own / floor).sum() - np.log1p(variances / floor).sum()) / 2
    return Shape(dimensions, principal, principal if saving > 1 or d > MOST_AXES else plain)
