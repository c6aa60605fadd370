"""What a problem, a clustering and a certificate say, in words for someone who has never heard of an LP."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.model.digits import about, counted, down, percent_down, percent_up, up
from certify.model.display import Section
from certify.model.instance import Centers, Instance, Objective
from certify_lp.bracket import ROUNDING_ALLOWANCE, relative_gap
from certify_lp.metrics import Metric

if TYPE_CHECKING:
    from certify.model.results import Certificate, Clustering, Relaxation

_DISTANCES = {
    Metric.EUCLIDEAN: "Euclidean distances",
    Metric.EUCLIDEAN_FLOOR: "Euclidean distances, rounded down",
    Metric.EUCLIDEAN_ROUND: "Euclidean distances, rounded to whole numbers",
    Metric.EUCLIDEAN_CEIL: "Euclidean distances, rounded up",
    Metric.ATT: "pseudo-Euclidean distances (TSPLIB's ATT)",
    Metric.MANHATTAN: "Manhattan distances",
    Metric.COSINE: "cosine distances",
    Metric.HAVERSINE: "great-circle distances in kilometres",
    Metric.PRECOMPUTED: "distances, as the data gives them",
}
_STOPS = {
    "optimal": "the bounds met",
    "within_gap": "the requested gap was reached",
    "time_limit": "the time limit cut the work short; more time may narrow the gap",
    "interrupted": "it was interrupted; the bounds hold all the same",
    "stalled": "the methods can get no further; more time won't help",
}


def listed(items: Sequence[Any], most: int = 12) -> str:
    first = ", ".join(str(items[at]) for at in range(min(most, len(items))))
    return first + (f" and {len(items) - most:,} more" if len(items) > most else "")


def client_noun(instance: Instance) -> str:
    return "point" if instance.points is not None and instance.candidates is None else "client"


def candidate_name(instance: Instance, index: int) -> str:
    names = instance.source.candidate_names
    if names is not None:
        return str(names[index])
    return f"{'row' if client_noun(instance) == 'point' else 'candidate'} {index}"


def client_name(instance: Instance, index: int) -> str:
    names = instance.source.client_names
    return f"row {index}" if names is None else str(names[index])


def cluster_name(clustering: "Clustering", position: int) -> str:
    """Its number, and in an audit the user's label for it."""
    label = position if clustering.group_names is None else clustering.group_names[position]
    return str(position) if str(label) == str(position) else f"{position} ({label})"


def centre_name(clustering: "Clustering", position: int) -> str:
    """The centre's name, or its coordinates if it is free."""
    instance = clustering.instance
    if clustering.center_indices is not None:
        index = int(clustering.center_indices[position])
        return candidate_name(instance, index) + (" (fixed)" if index in instance.fixed else "")
    assert clustering.centers is not None
    place = clustering.centers[position]
    if instance.source.scaling:
        place = place * instance.source.scaling[1] + instance.source.scaling[0]
    return "(" + ", ".join(f"{x:.6g}" for x in place[:4]) + (", …)" if len(place) > 4 else ")")


def where(instance: Instance) -> str:
    if instance.centers is Centers.ANYWHERE:
        return "placed anywhere"
    return "among the points" if client_noun(instance) == "point" else "among the candidates"


def centres_phrase(instance: Instance, k: int) -> str:
    fixed = f", {len(instance.fixed):,} of them fixed," if len(instance.fixed) else ""
    return f"{counted(k, 'centre')} {where(instance)}{fixed}"


def file_name(instance: Instance) -> str | None:
    """Without its folders, which are nothing to show to others."""
    source = instance.source
    name = Path(source.files[0]).name if source.files else None
    return name if name and name in (source.name or "") else None


def problem_section(instance: Instance, k: int | str) -> Section:
    source, squared = instance.source, instance.objective is Objective.KMEANS
    weights = np.delete(instance.weights, instance.dropped)
    size = counted(instance.n_clients, "row")
    if source.is_network:
        size = f"{counted(instance.n_clients, 'node')}, {counted(int(np.count_nonzero(weights)), 'client')}"
    if instance.dimensions is not None:
        size += f", {counted(instance.dimensions, 'column')}"
    if instance.points is None or instance.candidates is not None:
        size += f"; {counted(instance.n_candidates, 'candidate')}"
    facts = [("data", f"{name}: {size}" if (name := file_name(instance)) else size)]
    if (source.columns and instance.points is not None) or source.scaling:
        scaled = " (standardized)" if source.scaling else ""
        facts.append(("columns", (listed(source.columns, 20) or "all") + scaled))
    facts += [("note", note) for note in source.notes]
    weighted = bool((weights != 1).any())
    cost = f"the {'weighted ' * weighted}sum of {'squared ' * squared}{_DISTANCES[instance.metric]}"
    facts.append(("cost", f"{'k-means' if squared else 'k-median'}: {cost}"))
    if weighted:
        idle = int((weights == 0).sum())
        zeros = f"; 0 for {counted(idle, 'node' if source.is_network else 'row')}" if idle else ""
        column = source.recipe.get("weights")
        origin = f"from '{column}'; " if isinstance(column, str) else ""
        facts.append(("weights", f"{origin}{about(instance.weights.sum(), 7)} in all{zeros}"))
    facts.append(("centres", f"{k}, {where(instance)}"))
    if len(instance.fixed):
        facts.append(("fixed", listed([candidate_name(instance, at) for at in instance.fixed.tolist()])))
    return Section("The problem", facts=facts)


def verdict_section(certificate: "Certificate", with_doubt: bool = True) -> Section:
    """Its title is the whole answer in one line."""
    kind = f"clustering with {centres_phrase(certificate.instance, certificate.k)}"
    floor = f"No {kind} costs less than {down(certificate.lower_bound)}."
    if certificate.clustering is None:
        unknown = "No centres that serve everyone were found; whether any exist is unknown."
        return Section("No clustering was found", [unknown, floor])
    subject = "Your clustering" if certificate.audited else "This one"
    cost, gap = up(certificate.upper_bound), percent_up(certificate.gap)
    if is_proved_optimal(certificate):
        same = "" if certificate.gap == 0 else ", which is the same up to rounding"
        title = f"{'Your' if certificate.audited else 'This'} clustering is proved optimal"
        return Section(title, [floor, f"{subject} costs {cost}{same}."])
    better = certificate.better
    if better is not None and certificate.status == "beaten":
        return _beaten_audit(certificate, better, floor)
    cheaper = [f"One that is {_saving(certificate)} cheaper was found."] if better else []
    if certificate.lower_bound <= 0:
        unknown = f"No lower bound above 0 was proved for a {kind.rstrip(',')}."
        return Section(
            "How good this clustering is remains unknown", [f"It costs {cost}.", *cheaper, unknown]
        )
    within = f"{subject} costs {cost}, so the best possible is within {gap} of it."
    title = f"No clustering is more than {gap} cheaper than {'yours' if certificate.audited else 'this one'}"
    return Section(
        title, [floor, within, *(cheaper or ["Whether a cheaper one exists is unknown."] * with_doubt)]
    )


def is_proved_optimal(certificate: "Certificate") -> bool:
    return certificate.status == "optimal" and certificate.gap <= ROUNDING_ALLOWANCE


def is_settled(certificate: "Certificate") -> bool:
    """Whether the cheapest clustering known, which in an audit may be `better`, is optimal up to rounding."""
    if certificate.better is None:
        return is_proved_optimal(certificate)
    if certificate.better_status:
        return certificate.better_status == "optimal"
    low, high = certificate.optimum  # A whole cost may be exact, and is then optimal only at its bound.
    return low == high if high.is_integer() else relative_gap(low, high) <= ROUNDING_ALLOWANCE


def _saving(audit: "Certificate") -> str:
    return percent_down(audit.excess.low / audit.upper_bound, 2)


def _beaten_audit(certificate: "Certificate", better: "Clustering", floor: str) -> Section:
    found = f"Yours costs {up(certificate.upper_bound)}, and one that costs {up(better.cost)} was found"
    found += ", which is optimal up to rounding." if is_settled(certificate) else "."
    low, high = certificate.relative_excess
    sentences = [found, floor]
    if better.cost > 0:
        excess = f"at least {percent_down(low)}"
        if high < math.inf:
            excess = f"between {percent_down(low)} and {percent_up(high, 3)}"
        sentences.append(f"So yours costs {excess} more than the best possible.")
    return Section(f"A clustering {_saving(certificate)} cheaper than yours exists", sentences)


def gap_words(gap: float, is_optimal: bool) -> str:
    return "0, up to rounding" if is_optimal and gap > 0 else percent_up(gap)


def stop_words(certificate: "Certificate") -> str:
    words = f"after {about(certificate.seconds, 2)} s"
    if certificate.status == "beaten":
        gap = gap_words(relative_gap(*certificate.optimum), is_settled(certificate))
        words += f", with the cheaper clustering at a gap of {gap}"
    reason = _STOPS.get(certificate.better_status or certificate.status)
    return f"{words}, as {reason}" if reason else words


def bounds_section(certificate: "Certificate") -> Section:
    facts = [("lower bound", f"{down(certificate.lower_bound)} (method: {certificate.method})")]
    if certificate.better is not None:
        facts.append(("best found", up(certificate.better.cost)))
    if certificate.clustering is not None:
        facts.append(("your cost" if certificate.audited else "cost", up(certificate.upper_bound)))
        facts.append(("gap", gap_words(certificate.gap, is_proved_optimal(certificate))))
    facts += [("status", str(certificate.status)), ("stopped", stop_words(certificate))]
    return Section("The bounds", facts=facts)


def certificate_sections(certificate: "Certificate") -> list[Section]:
    problem = problem_section(certificate.instance, certificate.k)
    return [verdict_section(certificate), bounds_section(certificate), problem]


def clustering_sections(clustering: "Clustering") -> list[Section]:
    k, labels = clustering.k, clustering.labels
    sizes = np.bincount(labels[labels >= 0], minlength=k).tolist()
    facts = [
        ("centres", listed([centre_name(clustering, at) for at in range(k)])),
        ("sizes", listed(sizes)),
    ]
    title = f"A clustering with {centres_phrase(clustering.instance, k)} that costs {up(clustering.cost)}"
    return [Section(title, facts=facts), problem_section(clustering.instance, k)]


def relaxation_sections(relaxation: "Relaxation") -> list[Section]:
    whole, used = int((relaxation.y > 1 - 1e-3).sum()), int((relaxation.y > 1e-3).sum())
    kind = centres_phrase(relaxation.instance, relaxation.k)
    sentences = [
        "That is the value of the LP relaxation, in which a centre may be partly open.",
        f"It opens {counted(whole, 'candidate')} fully and {used - whole:,} in part.",
    ]
    title = f"No clustering with {kind} costs less than {down(relaxation.lower_bound)}"
    return [Section(title, sentences), problem_section(relaxation.instance, relaxation.k)]
