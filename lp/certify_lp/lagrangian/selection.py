"""The selection rule: the Lagrangian subproblem opens the candidates that save most."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify_lp.problem import FREE, OPEN, States
from certify_lp.runtime.compiled import kernel


@kernel
def kth_greatest(values: NDArray[Any], count: int) -> Any:
    """Move the `count` greatest values to the front, and return the least of them."""
    left, right = 0, len(values) - 1
    while left < right:
        pivot, i, j = values[left + (left + right) * 40503 % (right - left)], left, right
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        if j < count - 1:
            left = i
        if count - 1 < i:
            right = j
    return values[count - 1]


@kernel
def select(savings: NDArray[Any], states: States, k: int) -> tuple[NDArray[Any], int, NDArray[Any]]:
    """The savings that count: all open ones, and then the greatest free ones, up to k in all.

    Also returns how many of them are open, and the free savings that don't count. A free candidate that
    costs more than it saves stays closed, and so saves 0.
    """
    ranked, n_open = np.empty(len(states), savings.dtype), 0
    for j in range(len(states)):
        if states[j] == OPEN:
            ranked[n_open], n_open = savings[j], n_open + 1
    n_live = n_open
    for j in range(len(states)):
        if states[j] == FREE:
            ranked[n_live], n_live = max(savings[j], 0), n_live + 1
    if k < n_live > n_open:
        kth_greatest(ranked[n_open:n_live], max(k - n_open, 1))
    n_counted = min(max(k, n_open), n_live)
    return ranked[:n_counted], n_open, ranked[n_counted:n_live]
