"""How far from the best possible a clustering is that the user already has."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError, shown
from certify.problem.conditions import has_loads, may_leave_out, unit_penalty
from certify.problem.instance import Instance
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import choice, number_between
from certify.problem.validation import check_search_options, checked_k
from certify.proof.checker.problem import Rejected
from certify.readers.clusterings.given import Given, read_given, read_sites_given
from certify.readers.clusterings.numbering import is_noise, numbered
from certify.readers.partitioned import is_partitioned
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.solver.driver import solve_presolved
from certify.solver.group_centres import best_centres
from certify.solver.postsolve import audit_target, clustering_at, nearest_labels
from certify.solver.presolve import presolve
from certify.text.numbers import counted
from certify.text.progress import watched
from certify_lp.bracket import ROUNDING_ALLOWANCE, Progress, relative_gap
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

NOISE_RULES = ("ignore", "nearest", "cluster")
_UNSETTLED = 0.1
"""The share of rows that a model which stopped early may leave away from their nearest centre."""
_GAP = 1e-4
_ASSIGNING_SHARE = 0.4  # Of the time, for serving the clients from today's sites within their capacities.


def audit(
    data: Any,
    clustering: Any = None,
    *,
    sites: Any = None,
    within: float | None = None,
    k: int | None = None,
    given: str | None = None,
    noise: str | None = None,
    gap: float = _GAP,
    time_limit: float | None = 60,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
    **keywords: Unpack[ProblemKeywords],
) -> Certificate:
    """Prove how much more than the optimum your clustering costs, and look for a cheaper one.

    `clustering` is labels (also as a column or a file), centres, indices of candidates, or a fitted model or
    pipeline. In its place, `sites` lists names of candidates or places, which are judged where they stand.
    Where its shape doesn't tell, `given` is "labels", "centers" or "indices". Rows labelled -1 need a rule in
    `noise`: "ignore" them, join them to the "nearest" centre, or count them as a "cluster". Without a rule,
    they are left out if a side condition allows that.
    `k` allows the rivals more centres than yours uses.

    It stops when yours is proved within `gap`. If another is cheaper by more than that, the status is "beaten",
    and it stops when that one is within `gap`. The bounds, `gap`, `status` and `excess` of the result speak of
    yours; `better` and `moved` offer the cheaper one.

    With `within`, it stops as soon as it is decided whether yours costs at most that share more than the optimum,
    and `passes` is True or False. If that remains undecided, `passes` is None.
    """
    check_search_options(gap, time_limit, seed, progress, executor)
    noise = None if noise is None else choice("noise", noise, NOISE_RULES)
    if (clustering is None) == (sites is None):
        raise InputError("an audit takes either a clustering (--labels) or sites (--sites)")
    if sites is not None and (given or noise):
        raise InputError(
            f"{'given' if given else 'noise'} says how to read a clustering, so it doesn't apply to sites"
        )
    if within is not None:
        if gap != _GAP:
            raise InputError("within says when to stop, so gap doesn't apply; leave one of the two out")
        within = number_between("within", within, 0, 1)
        gap = within / (1 + within)  # The gap is a share of your cost, and `within` one of the optimum.
    deadline = Deadline(time_limit)
    aim = audit_target if within is None else _deciding_target
    if is_partitioned(data):
        from certify.api.partitioned import audit_in_passes

        found = audit_in_passes(
            data,
            clustering,
            k,
            given,
            noise,
            gap,
            deadline,
            seed,
            progress,
            executor,
            keywords,
            aim,
            sites=sites,
        )
        return _as_gate(found, within)
    with _as_input_error():
        if sites is None:
            yours = _costed(read_given(data, clustering, given, **keywords), noise)
        else:
            yours = _costed(_served(read_sites_given(data, sites, **keywords), deadline, seed), None)
    start, is_maximum = yours.solution, "opening_costs" in yours.instance.conditions
    k = yours.k if k is None and not is_maximum else checked_k(yours.instance, k)
    if k < yours.k:
        raise InputError(f"k is {k}, but the clustering has {yours.k} clusters")
    if k > yours.k and not is_maximum:
        with _as_input_error():
            padded = clustering_at(yours.instance, start[np.arange(k) % yours.k], yours.labels)
        yours = replace(padded, group_names=yours.group_names)
    with deadline.catching_ctrl_c(), watched(progress) as progress:
        presolved = presolve(yours.instance)
        found = solve_presolved(presolved, k, gap, deadline, seed, progress, start, executor, yours, aim)
    return _as_gate(found, within)


def _as_gate(found: Certificate, within: float | None) -> Certificate:
    return found if within is None else replace(found, within=within, better_status=None)


def _deciding_target(given: float, gap: float, integral: bool, best: float) -> float:
    """No bound is wanted once a clustering is so much cheaper that no rounding can save yours."""
    return (
        0.0
        if relative_gap(best, given) > gap + 2 * ROUNDING_ALLOWANCE
        else audit_target(given, gap, integral, best)
    )


def _served(given: Given, deadline: Deadline, seed: int) -> Given:
    """With capacities or sizes, sites don't say who is served where, so they get the best assignment found."""
    instance, sites = given.instance, given.centres
    if not has_loads(instance) or sites is None or sites.ndim > 1:
        return given
    sites = np.sort(sites).astype(np.int64)
    with deadline.catching_ctrl_c():
        today = presolve(replace(instance, fixed=sites))
        served = solve_presolved(today, len(sites), 0, deadline.share(_ASSIGNING_SHARE), seed)
    if served.labels is None:
        raise InputError("no way to serve everyone from these sites was found within time_limit; raise it")
    quality = "the cheapest" if served.status == "optimal" else "the cheapest found"
    note = f"Of the ways to serve the clients from your sites, this is {quality}."
    return Given(_noted(instance, note), served.labels, sites)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except Rejected as fault:
        raise InputError(f"the clustering is no solution of this problem: {fault}") from None


def _at_best_centres(instance: Instance, given_labels: Any, noise: str | None) -> Clustering:
    groups, names = numbered(given_labels, instance)
    instance, labels = _without_noise(instance, groups, names, noise)
    kept = tuple(names[group] for group in np.unique(groups[labels >= 0]))
    centres = best_centres(instance, labels, checked_k(instance, len(kept)))
    if noise == "nearest" and labels.min() < 0:
        labels = np.where(labels < 0, _nearest(instance, centres), labels)
        centres = best_centres(instance, labels, len(centres))
    return replace(clustering_at(instance, centres, labels), group_names=kept)


def _costed(given: Given, noise: str | None) -> Clustering:
    instance, centres = given.instance, given.centres
    if centres is None:
        return _at_best_centres(instance, given.labels, noise)
    checked_k(instance, len(centres))
    if given.labels is None and has_loads(instance):
        if given.remembered is None or len(given.remembered) != instance.n_clients:
            raise InputError(
                "with capacities or sizes, centres don't say who is served where: audit the labels instead, "
                "or solve with these centres as fixed"
            )
        given = replace(given, labels=given.remembered)
    if len(missing := np.setdiff1d(instance.fixed, centres)):
        raise InputError(f"the clustering lacks the fixed centre {missing[0]}")
    labels = _nearest(instance, centres) if given.labels is None else np.asarray(given.labels, np.int64)
    if given.remembered is not None and len(given.remembered) == len(labels):
        differing = np.count_nonzero((given.remembered != labels) & (instance.weights > 0))
        if differing > max(1, len(labels) * _UNSETTLED):
            raise InputError(
                f"the model's labels don't fit these rows: {differing:,} lie nearer to another of its centres. Pass "
                "the data as the model saw it, or its cluster_centers_ to judge those on other rows"
            )
    return clustering_at(instance, centres, labels)


def _nearest(instance: Instance, centres: Ints | Floats) -> Ints:
    labels = nearest_labels(instance, centres)
    if len(unserved := _too_many_left_out(instance, labels)):
        raise InputError(f"none of the clustering's centres can serve {instance.source.place(unserved[0])}")
    return labels


def _too_many_left_out(instance: Instance, labels: Ints) -> Ints:
    """The rows without a cluster, unless the problem allows so many."""
    rows = np.flatnonzero((labels < 0) & (instance.weights > 0))
    is_allowed = unit_penalty(instance) is not None or len(rows) <= instance.conditions.get("outliers", 0)
    return rows[:0] if is_allowed else rows


def _without_noise(
    instance: Instance, groups: Ints, names: list[Any], rule: str | None
) -> tuple[Instance, Ints]:
    """The problem under the rule for noise, and labels in which noise is -1 and the groups count from 0."""
    is_dropped = np.array([rule != "cluster" and is_noise(name) for name in names])
    labels = np.where(is_dropped, -1, np.cumsum(~is_dropped) - 1)[groups]
    count = int(np.count_nonzero(instance.weights[labels < 0]))
    if not instance.weights[labels >= 0].any():
        raise InputError("every row is labelled as noise, so there is no clustering to audit")
    if count == 0:
        return instance, labels
    if rule is None and may_leave_out(instance):
        if len(_too_many_left_out(instance, labels)):
            allowed = instance.conditions["outliers"]
            raise InputError(
                f"the clustering leaves out {counted(count, 'row')}, but outliers is {allowed:,}"
            )
        return instance, labels
    if rule is None:
        raise InputError(
            f"the label {shown(names[is_dropped.argmax()])} marks noise in {counted(count, 'row')}. Pass "
            "noise='ignore' to leave them out, 'nearest' to join each to its nearest centre, or 'cluster' if "
            "they are a group (--noise)"
        )
    if rule == "nearest":
        return _noted(instance, f"Noise, {counted(count, 'row')}, was joined to the nearest centres."), labels
    recipe = {name: value for name, value in instance.source.recipe.items() if name != "weights"}
    source = replace(instance.source, recipe=recipe)  # the proof has to hold these weights, not the column's
    instance = replace(instance, weights=np.where(labels < 0, 0.0, instance.weights), source=source)
    return _noted(instance, f"Noise, {counted(count, 'row')}, was given the weight 0."), labels


def _noted(instance: Instance, note: str) -> Instance:
    return replace(instance, source=instance.source.noting(note))
