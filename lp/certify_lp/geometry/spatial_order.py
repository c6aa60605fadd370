"""An order of the points in which neighbours in the order are neighbours in space."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.compiled import kernel

BLOCK = 64


def spatial_order(points: Floats) -> Ints:
    """An order in which each aligned run of 16, 32, 64, … points is a cell of a k-d tree."""
    order = np.arange(len(points))
    if len(points) > BLOCK:
        split_cells(points.copy(), order, BLOCK // 4)
    return order


@kernel
def split_cells(points: Floats, order: Ints, smallest: int) -> None:
    """Rearrange `points` and `order` alike, halving ever smaller cells along their widest axis."""
    size = smallest
    while size < len(points):
        size *= 2
    while size > smallest:
        for head in range(0, len(points) - size // 2, size):
            left, right, middle = head, min(head + size, len(points)) - 1, head + size // 2
            axis, widest = 0, -1.0
            for trial in range(points.shape[1]):
                total = squares = count = 0.0
                for i in range(left, right + 1, 1 + size // 128):
                    offset = points[i, trial] - points[left, trial]
                    total, squares, count = total + offset, squares + offset * offset, count + 1
                if squares - total * total / count > widest:
                    axis, widest = trial, squares - total * total / count
            while left < right:  # quickselect, with a scrambled pivot because input is often sorted
                pivot, i, j = points[left + (left + right) * 40503 % (right - left), axis], left, right
                while i <= j:
                    while points[i, axis] < pivot:
                        i += 1
                    while points[j, axis] > pivot:
                        j -= 1
                    if i <= j:
                        order[i], order[j] = order[j], order[i]
                        for each in range(points.shape[1]):
                            points[i, each], points[j, each] = points[j, each], points[i, each]
                        i, j = i + 1, j - 1
                if j < middle:
                    left = i
                if middle < i:
                    right = j
        size //= 2
