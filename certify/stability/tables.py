"""The verdicts and the cores as tables. What isn't known is said to be so, and is never shown as 0%."""

from collections.abc import Sequence

import numpy as np

from certify.results.approximation import ApproximationStability
from certify.results.clustering import cluster_name
from certify.results.problem_text import client_noun
from certify.stability.core.measure import Core
from certify.text.numbers import percent, percent_down, percent_up

_MOST_CLUSTERS = 30


def proved_share(share: float) -> str:
    return percent_down(share) if share else "none proved"


def cluster_table(core: Core) -> list[tuple[str, ...]]:
    """All clusters or, of many, the least firm."""
    clustering, shares = core.certificate.clustering, core.by_cluster
    if clustering is None or not core.applies:
        return []
    shown = np.sort(np.argsort(shares[:, 0], kind="stable")[:_MOST_CLUSTERS])
    sizes = np.bincount(clustering.labels + 1, minlength=clustering.k + 1)[1:]
    title = "cluster" if len(shown) == clustering.k else f"the {len(shown)} least firm"
    rows: list[tuple[str, ...]] = [
        (title, f"{client_noun(clustering.instance)}s", "firm", "movable", "undecided")
    ]
    for at in shown[sizes[shown] > 0].tolist():
        firm, movable, undecided = shares[at].tolist()
        rest = (
            percent_down(movable) if movable else "none found" if undecided else "none",
            percent_up(undecided, 3) if undecided else "none",
        )
        rows.append(
            (
                cluster_name(clustering, at),
                f"{sizes[at]:,}",
                proved_share(firm) if firm or undecided else "none",
                *rest,
            )
        )
    return rows


def tolerance_table(
    verdicts: Sequence[ApproximationStability], cores: Sequence[Core]
) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        ("cost within", "verdict", "a rival regroups", "none regroups more than", "firm")
    ]
    for each, core in zip(verdicts, cores, strict=True):
        firm = (
            proved_share(core.fraction) if core.applies else "does not apply" if core.finished else "unknown"
        )
        rows.append((percent(each.eps, 6), each.verdict, *each.ends_in_words, firm))
    return rows
