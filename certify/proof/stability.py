"""Verdicts on stability in a proof file: what is saved, and how the checker confirms it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from certify.problem.options import number_between
from certify.proof.archive import Arrays, in_folder, narrowed
from certify.proof.checker.clustering import upper_bound
from certify.proof.checker.problem import Rejected, checked_array, require
from certify.proof.checker.stability import Prover, StabilityProof
from certify.proof.checker.stability.probes import Probe, check_probe, checked_reference
from certify.proof.checker.stability.shares import SLACK, Overlap
from certify.proof.statement import checker_problem, saved_clustering
from certify.results.approximation import ApproximationStability, Rival
from certify.results.certificate import Certificate

FOLDERS = ("stability/", "probes/", "rivals/")
_MOST_ENTRIES = 256
"""Of verdicts, and of probes. Each takes a pass over the data to check."""


def stability_header(verdicts: Sequence[ApproximationStability], arrays: Arrays) -> dict[str, Any]:
    """Adds to `arrays` what the verdicts rest on. They all have the same probes."""
    proof: StabilityProof | None = verdicts[0].proof
    probes = proof.probes if proof else ()
    if proof:
        arrays |= {
            "stability/anchors": proof.reference.anchors,
            "stability/homes": narrowed(proof.reference.homes),
        }
    for at, probe in enumerate(probes):
        parts = {"terms": probe.terms, "evidence": probe.fields}
        parts["groups"] = dict(zip(("clients", "candidates"), map(narrowed, probe.groups), strict=True))
        arrays |= {
            f"probes/{at}/{part}/{name}": np.asarray(array)
            for part in parts
            for name, array in parts[part].items()
        }
    for at, witness in enumerate(verdict.witness for verdict in verdicts):
        if witness:
            rival = {"centres": witness.clustering.solution, "labels": narrowed(witness.clustering.labels)}
            arrays |= {
                f"rivals/{at}/{name}": array
                for name, array in (rival | {"potentials": witness.potentials}).items()
            }
    return {
        "verdicts": [
            {name: getattr(each, name) for name in ("eps", "max_moved", "low", "high", "verdict")}
            for each in verdicts
        ],
        "probes": [
            {"method": probe.method, "bound": float(probe.bound), "evidence": probe.kind} for probe in probes
        ],
    }


def checked_verdicts(
    certificate: Certificate, claims: Any, arrays: Arrays
) -> tuple[ApproximationStability, ...]:
    """The verdicts as the checker derives them. Raises Rejected if the file claims more."""
    try:
        require(
            max(len(claims["verdicts"]), len(claims["probes"])) <= _MOST_ENTRIES,
            "there are too many verdicts or probes",
        )
        proof = _checked_proof(certificate, claims["probes"], arrays)
        return tuple(
            _checked_verdict(certificate, proof, claim, in_folder(arrays, f"rivals/{at}"))
            for at, claim in enumerate(claims["verdicts"])
        )
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Rejected(f"the verdicts on stability are malformed ({type(error).__name__})") from error


def _checked_proof(certificate: Certificate, claims: Any, arrays: Arrays) -> StabilityProof | None:
    if "stability/homes" not in arrays or certificate.clustering is None:
        return None
    problem, k, probes = checker_problem(certificate.instance), certificate.k, []
    reference = checked_reference(problem, k, arrays["stability/anchors"], arrays["stability/homes"])
    for at, claim in enumerate(claims):
        terms, groups, fields = (
            in_folder(arrays, f"probes/{at}/{part}") for part in ("terms", "groups", "evidence")
        )
        bound = number_between("a probe's bound", claim["bound"], 0, 1e308)
        merges = tuple(checked_array(groups[name], name, "i", None) for name in ("clients", "candidates"))
        probes.append(Probe(claim["method"], terms, bound, merges, str(claim["evidence"]), fields))
        check_probe(problem, k, reference, probes[-1])
    return StabilityProof(reference, tuple(probes))


def _checked_verdict(
    certificate: Certificate, proof: StabilityProof | None, claim: Any, rival: Arrays
) -> ApproximationStability:
    eps, max_moved = (
        number_between("eps", claim["eps"], 0, 1e6),
        number_between("max_moved", claim["max_moved"], 0, 1),
    )
    problem, k, labels = checker_problem(certificate.instance), certificate.k, certificate.labels
    threshold, high, witness = (1 + eps) * certificate.optimum.high, 1.0, None
    if proof and labels is not None:
        high = Prover(problem, k, labels, proof.reference).conclusion(threshold, proof.probes).high
    if rival and labels is not None:
        cost = upper_bound(problem, k, rival["labels"], rival["centres"])
        require(cost <= threshold, f"a rival costs {cost!r}, which is more than ε = {eps!r} allows")
        clustering = saved_clustering(certificate.instance, cost, rival["labels"], rival["centres"])
        low = Overlap(problem, labels, clustering.labels, clustering.solution).least_moved(
            rival["potentials"]
        )
        witness = Rival(clustering, rival["potentials"], low)
    found = ApproximationStability(certificate, eps, max_moved, high, witness, proof)
    # Matrix products differ between machines in their last digits.
    require(
        claim["high"] >= found.high - SLACK,
        f"it claims that at most {claim['high']!r} can move, but its probes give {high!r}",
    )
    require(
        claim["low"] <= found.low + SLACK,
        f"it claims that a rival moves {claim['low']!r}, but that is {found.low!r}",
    )
    require(
        claim["verdict"] in (found.verdict, "unknown"), f"it claims a verdict that is not {found.verdict!r}"
    )
    return found
