"""Diving: fix what the relaxation is surest of, sites before assignments, and solve it again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.branch_and_bound.relaxation import OVERSHOOT, Split, Volume
from certify_lp.problem import CLOSED, FREE, OPEN, States
from certify_lp.runtime.arrays import Floats, Ints, dearest


class DiveParams(NamedTuple):
    depth: int = 40  # Each level decides a share of what is open, so the depth needn't grow with k.
    share: float = 0.2  # Of the undecided weight.
    sure: float = 0.9  # A share this near to 0 or 1 counts as decided; the rest of the way is noise.
    noise: float = 0.2  # Added to the shares, so that dives differ.
    steps: int = 80  # Enough for the neighbours of what was fixed to adjust.
    length: float = 0.02  # These three are as for a node of the tree.
    blend: float = 0.1
    patience: int = 8


PARAMS = DiveParams()


def dive(volume: Volume, scale: Floats, goal: Goal, rng: np.random.Generator) -> Iterator[Volume]:
    """The relaxation at each level, until it can't beat the goal."""
    relaxation, states = volume.relaxation, volume.case.states
    splits: tuple[Split, ...] = ()
    for _ in range(PARAMS.depth):
        openings = volume.openings * (states == FREE)
        if (openings > 1 - PARAMS.sure).any() and np.count_nonzero(states == OPEN) < volume.case.k:
            states = _with_surest(states, openings, volume.case.k, rng)
        else:
            states = np.where(states == OPEN, OPEN, CLOSED).astype(np.int8)
            live = np.append(np.flatnonzero(states == OPEN), len(states))
            shares = volume.shares(live[:-1]) * volume.options[live]
            most = shares.max(axis=0) * (volume.walk.scale > 0)
            most[[split.client for split in splits]] = 0
            if not len(clients := _surest(most, rng, takes_sure=False)):
                return
            options = live[shares[:, clients].argmax(axis=0)]
            splits += tuple(
                Split(*pair, True) for pair in zip(clients.tolist(), options.tolist(), strict=True)
            )
        volume = Volume(relaxation, relaxation.case(states, splits), volume.walk.duals, scale, PARAMS.length)
        volume.run(
            PARAMS.steps,
            goal.cutoff,
            goal.target * (1 + OVERSHOOT),
            PARAMS.blend,
            PARAMS.patience,
            goal.deadline,
        )
        if volume.value >= goal.cutoff or goal.deadline.expired:
            return
        yield volume
        if volume.is_solved:
            return


def _with_surest(states: States, openings: Floats, k: int, rng: np.random.Generator) -> States:
    sites, states = _surest(openings, rng, takes_sure=True), states.copy()
    states[sites[dearest(openings[sites], k - int(np.count_nonzero(states == OPEN)))]] = OPEN
    return states


def _surest(shares: Floats, rng: np.random.Generator, takes_sure: bool) -> Ints:
    """A part of the undecided ones, and if wanted those that are decided already."""
    unsure = np.flatnonzero((shares > 1 - PARAMS.sure) & (shares < PARAMS.sure))
    noisy = shares[unsure] + rng.uniform(0, PARAMS.noise, len(unsure))
    chosen = unsure[dearest(noisy, 1 + int(PARAMS.share * shares[unsure].sum()))]
    return np.append(np.flatnonzero(shares >= PARAMS.sure), chosen) if takes_sure else chosen
