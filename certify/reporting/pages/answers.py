"""The three answers with which a report opens: what was found, how good it is, and whether it is stable.

Each fact has one figure here. The bounds and the gap, from which these follow, stand on the last page.
"""

import numpy as np

from certify.reporting.portraits import portraits
from certify.reporting.remarks import remarks
from certify.results.approximation import ApproximationStability
from certify.results.certificate import (
    Certificate,
    is_proved_optimal,
    is_settled,
    saving_words,
    verdict_section,
)
from certify.results.clustering import Clustering, centre_name, chosen_centres, condition_facts
from certify.results.problem_text import (
    centres_phrase,
    client_noun,
    clipped,
    column_words,
    distance_unit,
    is_plan,
    short_list,
)
from certify.text.numbers import about, counted, percent_down, percent_up
from certify_lp.bracket import relative_gap

_LONGEST_TITLE = 70


def headline(certificate: Certificate) -> str:
    clustering, has_sites = certificate.clustering, is_plan(certificate.instance)
    is_plain = certificate.within is None and certificate.status != "beaten"
    if clustering is None or not is_plain:
        title = verdict_section(certificate).title
        return title.replace("clustering", "plan") if has_sites else title
    found = "Your " * certificate.audited + counted(
        len(clustering.distinct), "site" if has_sites else "cluster"
    )
    if is_proved_optimal(certificate):
        return f"{found}, proved optimal"
    if certificate.lower_bound <= 0:
        return f"{found}, of unknown quality"
    return f"{found}, proved within {percent_up(certificate.gap)} of the best"


def answers(certificate: Certificate, verdict: ApproximationStability | None) -> list[tuple[str, str]]:
    clustering = certificate.clustering
    if clustering is None:
        return [("Found", " ".join(verdict_section(certificate).sentences))]
    rows = [
        (
            "Yours" if certificate.audited else "Found",
            " ".join([_found(clustering), *chosen_centres(clustering)]),
        ),
        ("How good", _quality(certificate)),
        ("How stable", _stability(certificate, verdict)),
    ]
    return rows + [("Look out", remark) for remark in remarks(clustering)]


def _found(clustering: Clustering) -> str:
    instance, shown, found = clustering.instance, clustering.distinct, portraits(clustering)
    clients, sizes = counted(int(found.sizes.sum()), client_noun(instance)), found.sizes[shown]
    if not len(shown):
        sentence = "No site is opened, as leaving everyone out costs least."
    elif is_plan(instance):
        clients = counted(int(found.sizes.sum()), "client")
        sentence = f"{clients} are served from {short_list([centre_name(clustering, at) for at in shown])}."
        if (limit := instance.conditions.get("max_distance")) is not None:
            sentence += (
                f" A site serves only within {f'{about(limit, 12)} {distance_unit(instance)}'.strip()}."
            )
    else:
        spread = " to ".join(dict.fromkeys([f"{sizes.min():,}", f"{sizes.max():,}"]))
        sentence = f"{clients} fall into {counted(len(shown), 'cluster')} of {spread}."
        strengths = found.weights @ found.shifts**2
        if len(shown) > 1 and len(found.titles) > 2:
            leading = [column_words(found.titles[at]) for at in np.argsort(-strengths, kind="stable")[:2]]
            sentence += (
                f" They differ most in {' and '.join(clipped(name, _LONGEST_TITLE) for name in leading)}."
            )
    extras = [f"{name.capitalize()}: {value}." for name, value in condition_facts(clustering)]
    return " ".join(
        [
            sentence,
            *extras,
            *[f"Dropped for a missing value: {len(instance.dropped):,}."] * bool(len(instance.dropped)),
        ]
    )


def _quality(certificate: Certificate) -> str:
    if certificate.gate:
        return " ".join(certificate.gate.section().sentences)
    noun = "plan" if is_plan(certificate.instance) else "clustering"
    rivals = f"no {noun} with {centres_phrase(certificate.instance, certificate.k)}"
    rivals += " that meets the conditions" * bool(certificate.instance.conditions)
    if noun == "plan":
        rivals = rivals.replace("centre", "site")
    cheaper = (
        f"A {noun} that is {saving_words(certificate)} cheaper was found. " if certificate.better else ""
    )
    if certificate.lower_bound <= 0 and not is_settled(certificate):
        return f"{cheaper}No lower bound was proved, so a much cheaper {noun} may exist."
    if certificate.status == "beaten":
        if is_settled(certificate):
            return f"{cheaper}That one is optimal: it is proved that {rivals} costs less."
        gap = percent_up(relative_gap(*certificate.optimum))
        return f"{cheaper}It is proved that {rivals} is more than {gap} cheaper than that one."
    if is_proved_optimal(certificate):
        return f"It is proved that {rivals} costs less."
    doubt = cheaper.strip() or "Whether any is cheaper at all is unknown."
    return f"It is proved that {rivals} is more than {percent_up(certificate.gap)} cheaper. {doubt}"


def _stability(certificate: Certificate, verdict: ApproximationStability | None) -> str:
    if certificate.instance.conditions:
        advice = " site_alternatives says how much each site matters." * (
            certificate.center_indices is not None
        )
        return f"Stability is not defined under side conditions.{advice}"
    if verdict is None:
        return "That was not examined. certify stability, or analyze(), gives the verdict."
    if certificate.status == "beaten" and verdict.verdict == "unstable" and verdict.certificate.audited:
        return (
            f"Unstable: a clustering of nearly the best cost regroups {percent_down(verdict.low)} of yours."
        )
    answer = "That is undecided" if verdict.verdict == "unknown" else verdict.headline
    if certificate.audited and not verdict.certificate.audited:
        answer = f"For the cheaper one, {answer[0].lower()}{answer[1:]}"
    if verdict.verdict != "unknown":
        return f"{answer}."
    # The first of the details is what was proved, or else the rival, if there is either.
    known = verdict.details[:1] if verdict.high < 1 or verdict.low > 0 else []
    more = ["certify stability, or analyze(), takes more time for it."] * verdict.was_cut_short
    return " ".join([f"{answer}.", *known, *more])
