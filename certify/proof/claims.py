"""What every proof claims, in memory or in partitions: how that is written, and how it is compared."""

from collections.abc import Callable
from typing import Any

import numpy as np

from certify.proof.archive import Arrays
from certify.results.certificate import Certificate, Status
from certify_lp.bracket import Snapshot

CONFIRMED = "both bounds follow from the data and the evidence"
_LONGEST_METHOD, _LONGEST_HISTORY = 200, 9999  # Nothing proves them, so they may not flood a report.


def claims_of(certificate: Certificate) -> tuple[dict[str, Any], Arrays]:
    """For the header and the arrays."""
    found = {name: each for name in ("clustering", "better") if (each := getattr(certificate, name))}
    header = {
        "k": int(certificate.k),
        "lower_bound": float(certificate.lower_bound),
        "costs": {name: float(each.cost) for name, each in found.items()},
        "status": str(certificate.status),
        "audited": bool(certificate.audited),
        "method": certificate.method,
        "seconds": float(certificate.seconds),
    }
    if certificate.within is not None:
        header["within"] = certificate.within
    history = [(past.seconds, past.lower_bound, past.upper_bound) for past in certificate.history]
    arrays = {f"{name}/centres": each.solution for name, each in found.items()}
    return header, arrays | {"history": np.array(history, np.float64).reshape(-1, 3)}


def false_claim(
    header: dict[str, Any],
    lower: float,
    costs: dict[str, float],
    least: float,
    is_optimal: Callable[[], bool],
    slack: float = 0.0,
) -> str | None:
    """Given the checker's numbers. Where there is a `better` one, `least` is the clustering's cost rounded down."""
    claims, status = header["costs"], header["status"]
    if header["lower_bound"] > lower:
        return f"it claims the lower bound {header['lower_bound']!r}, but its evidence gives {lower!r}"
    if wrong := [name for name in claims if claims[name] < costs[name] * (1 - slack)]:
        return f"it claims the cost {claims[wrong[0]]!r}, but the clustering costs {costs[wrong[0]]!r}"
    if "better" in costs and costs["better"] >= least:
        return "the clustering that it calls better is not cheaper"
    if status == Status.BEATEN and "better" not in costs:
        return "it claims that the clustering is beaten, but has no better one"
    if status == Status.OPTIMAL and not is_optimal():
        return (
            f"it claims optimality, but the bounds {lower!r} and {costs.get('clustering', np.inf)!r} differ"
        )
    if status == Status.WITHIN_GAP and not costs:
        return "it claims a gap, but has no clustering"
    return None


def stated_method(header: dict[str, Any]) -> str:
    return "".join(filter(str.isprintable, header["method"][:_LONGEST_METHOD]))


def stated_history(past: Any, lower: float, best: float) -> tuple[Snapshot, ...]:
    """Kept from claiming more than the final bounds."""
    rows = past[-_LONGEST_HISTORY:].tolist()
    return tuple(Snapshot(at, min(low, lower), max(high, best)) for at, low, high in rows)
