"""Centres, and the cluster of each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from certify.problem.conditions import may_leave_out, opening_costs
from certify.problem.instance import Instance
from certify.results.problem_text import (
    candidate_name,
    centres_phrase,
    client_noun,
    column_words,
    is_plan,
    problem_section,
    short_list,
)
from certify.text.numbers import about, counted, listed, percent, up
from certify.text.sections import Readable, Section
from certify_lp.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Readable):
    instance: Instance
    cost: float
    """The cost of `labels` at these centres, rounded up."""
    labels: Ints
    """Each client's position among the centres; -1 if it is left out, or has the weight 0 and none can reach it."""
    centers: Floats | None
    """None for a matrix."""
    center_indices: Ints | None
    """Rows of the candidates: ascending, but in the order of its groups if audited. None for free centres."""
    group_names: tuple[Any, ...] | None = None
    """In an audit of labels, the user's label of each cluster."""

    _brief = ("k", "cost")

    def sections(self) -> list[Section]:
        return clustering_sections(self)

    @property
    def solution(self) -> Ints | Floats:
        """The centres as the algorithms take them: indices of candidates, or coordinates if they are free."""
        centres = self.centers if self.center_indices is None else self.center_indices
        assert centres is not None
        return centres

    @property
    def k(self) -> int:
        return len(self.solution)

    @cached_property
    def distinct(self) -> Ints:
        """The clusters, less the empty ones whose centre only repeats another to make up k."""
        firsts = np.unique(self.solution, return_index=True, axis=0)[1]
        return np.union1d(firsts, np.flatnonzero(np.bincount(self.labels + 1)[1:])).astype(np.int64)

    @property
    def left_out(self) -> Ints:
        """The rows with a weight that no centre serves."""
        return np.flatnonzero((self.labels < 0) & (self.instance.weights > 0))

    @property
    def center_names(self) -> list[Any] | None:
        """What the user calls the centres, where the candidates have names."""
        names = self.instance.source.candidate_names
        if names is None or self.center_indices is None:
            return None
        return [names[index] for index in self.center_indices.tolist()]


def cluster_name(clustering: Clustering, position: int) -> str:
    """Its number, and in an audit the user's label for it."""
    if position < 0:
        return "left out"
    names = clustering.group_names or ()
    label = names[position] if position < len(names) else position
    return str(position) if str(label) == str(position) else f"{position} ({label})"


def centre_name(clustering: Clustering, position: int) -> str:
    """The centre's name, or its coordinates if it is free."""
    instance = clustering.instance
    if clustering.center_indices is not None:
        index = int(clustering.center_indices[position])
        return candidate_name(instance, index) + (" (fixed)" if index in instance.fixed else "")
    assert clustering.centers is not None
    place = instance.source.in_user_units(clustering.centers[position])
    titles = [f"{column_words(title)} " for title in instance.source.columns] or [""] * len(place)
    parts = [title + about(value, 6) for title, value in zip(titles[:4], place[:4], strict=True)]
    return "(" + "; ".join(parts) + ("; …)" if len(place) > 4 else ")")


def chosen_centres(clustering: Clustering | None) -> list[str]:
    """Says that an audit of labels chose the centres, and where it thereby moved the site that a label names."""
    if clustering is None or not clustering.group_names:
        return []
    sentences = ["Labels name no centres, so the audit chose each group's best centre."]
    if is_plan(clustering.instance):
        pairs = zip(clustering.group_names, clustering.center_names or (), strict=False)
        moves = [
            f"{label} at {centre_name(clustering, at)}"
            for at, (label, site) in enumerate(pairs)
            if isinstance(label, str) and label != str(site)
        ]
        sentences += [f"It puts {short_list(moves)}."] * bool(moves)
        sentences.append("To judge sites where they stand, pass sites (--sites).")
    return sentences


def condition_facts(clustering: Clustering) -> list[tuple[str, str]]:
    """What the side conditions leave open, and the clustering decides."""
    instance, facts = clustering.instance, []
    if len(opening := opening_costs(instance)):
        opened = np.unique(clustering.solution).astype(np.int64)
        facts.append(("opened", f"{counted(len(opened), 'centre')}, for {about(opening[opened].sum(), 7)}"))
    if may_leave_out(instance):
        rows = clustering.left_out
        share = percent(instance.weights[rows].sum() / instance.weights.sum(), 3)
        facts.append(("left out", f"{counted(len(rows), client_noun(instance))}, with {share} of the weight"))
    return facts


def clustering_sections(clustering: Clustering) -> list[Section]:
    k, labels = clustering.k, clustering.labels
    sizes = np.bincount(labels[labels >= 0], minlength=k).tolist()
    facts = [
        ("centres", listed([centre_name(clustering, at) for at in range(k)])),
        ("sizes", listed(sizes)),
        *condition_facts(clustering),
    ]
    centres = centres_phrase(clustering.instance, k, is_exact=True)
    title = f"A clustering with {centres} that costs {up(clustering.cost)}"
    return [Section(title, facts=facts), problem_section(clustering.instance, k)]
