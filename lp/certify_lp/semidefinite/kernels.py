"""The loops of the semidefinite solver. Matrices are symmetric, single precision and stored in full."""

import numpy as np

from certify_lp.runtime.arrays import Floats, Ints, Mask, Rows, Singles
from certify_lp.runtime.compiled import inlined, kernel, plus


@kernel
def relax(z: Singles, y: Singles, prices: Singles) -> None:
    """Move y past z, which is over-relaxation, and begin the update of the prices."""
    for i in range(y.shape[0]):
        for j in range(y.shape[1]):
            y[i, j] += np.float32(1.6) * (z[i, j] - y[i, j])
            prices[i, j] += y[i, j]


@kernel
def enforce_cuts(y: Singles, scale: Floats, cuts: Ints, multipliers: Floats) -> None:
    """One sweep of Hildreth's method: project y on each cut in turn, or give back what it took before."""
    for cut in range(len(cuts)):
        i, j, h = cuts[cut, 0], cuts[cut, 1], cuts[cut, 2]
        ij, ih, jh, ii = scale[i] * scale[j], scale[i] * scale[h], scale[j] * scale[h], scale[i] * scale[i]
        excess = ij * y[i, j] + ih * y[i, h] - jh * y[j, h] - ii * y[i, i]
        step = max(excess / (ij * ij + ih * ih + jh * jh + 2 * ii * ii), -multipliers[cut])
        if step != 0:
            multipliers[cut] += step
            y[i, j] = y[j, i] = y[i, j] - step * ij
            y[i, h] = y[h, i] = y[i, h] - step * ih
            y[j, h] = y[h, j] = y[j, h] + step * jh
            y[i, i] += 2 * step * ii


@kernel
def enforce_signs(y: Singles, slack: Singles, prices: Singles, target: Singles) -> None:
    """Project y on the non-negative matrices, finish the prices, and write the next matrix to project."""
    for i in range(y.shape[0]):
        for j in range(y.shape[1]):
            step = min(slack[i, j], y[i, j])
            slack[i, j] -= step
            y[i, j] -= step
            prices[i, j] -= y[i, j]
            target[i, j] = y[i, j] - prices[i, j]


@kernel
def find_cuts(z: Singles, scale: Floats, order: Ints, cuts: Ints, excess: Floats) -> None:
    """For each i and a sample of the j that share its cluster, the h of the sample that violates most."""
    n, width = excess.shape
    mates, shares = np.empty(width, np.int64), np.empty(width)
    for i in range(n):
        own, count = z[i, i] * scale[i], 0
        for at in range(n):
            j = order[(at + i * width) % n]
            if j != i and z[i, j] * scale[j] > 0.15 * own > 0:
                mates[count], shares[count] = j, z[i, j] * scale[j] / own
                count += 1
                if count == width:
                    break
        for a in range(count):
            j, best, partner = mates[a], 1 - shares[a], -1
            factor = scale[j] / (own * scale[i])
            for b in range(count):
                gain = shares[b] - z[j, mates[b]] * scale[mates[b]] * factor
                if gain > best and b != a:
                    best, partner = gain, mates[b]
            if partner >= 0:
                cuts[i, a] = (i * n + min(j, partner)) * n + max(j, partner)
                excess[i, a] = best + shares[a] - 1


@kernel
def balance_halves(moments: Rows, labels: Ints, rows: Ints, totals: Rows, left: Mask) -> None:
    """Part each two consecutive rows so that every cluster's moments add up alike on both sides."""
    for sweep in range(2):
        for at in range(0, len(rows) - 1, 2):
            i, j = rows[at], rows[at + 1]
            if sweep:
                _shift(moments, labels, i if left[at] else j, j if left[at] else i, totals, np.float32(-1))
            lean, first, second = np.float32(0), labels[i], labels[j]
            for axis in range(moments.shape[1]):
                lean = plus(
                    lean, totals[first, axis] * moments[i, axis] - totals[second, axis] * moments[j, axis]
                )
            left[at], left[at + 1] = lean <= 0, lean > 0
            _shift(moments, labels, i if left[at] else j, j if left[at] else i, totals, np.float32(1))


@inlined
def _shift(moments: Rows, labels: Ints, left: int, right: int, totals: Rows, sign: np.float32) -> None:
    first, second = labels[left], labels[right]
    for axis in range(moments.shape[1]):
        totals[first, axis] += sign * moments[left, axis]
    for axis in range(moments.shape[1]):
        totals[second, axis] -= sign * moments[right, axis]
