"""From a Certificate to its proof file."""

import hashlib
from dataclasses import fields
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.files import FilePath, writing
from certify.problem.instance import Instance
from certify.proof.archive import Arrays, narrowed, write_archive
from certify.proof.claims import claims_of
from certify.proof.partitioned.saving import save_partitioned
from certify.proof.stability import stability_header
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate, Status
from certify.results.partitioned import PartitionedCertificate

OF_ARCS = "arcs:"
"""Begins the fingerprint of a network's arcs, as opposed to that of its matrix."""


def save(certificate: Any, path: FilePath) -> None:
    """Write the problem's keywords, the clustering and the evidence, but not the data, to one file.

    Given an analysis or the result of `approximation_stability`, the proof also holds the verdicts.
    """
    verdicts = (
        [certificate]
        if isinstance(certificate, ApproximationStability)
        else getattr(certificate, "approximation", ())
    )
    certificate = verdicts[0].certificate if verdicts else certificate
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"save takes a certificate or an analysis and then a path, not {shown(type(certificate).__name__)}"
        )
    if isinstance(certificate, PartitionedCertificate):
        return save_partitioned(certificate, path)
    if certificate.status is Status.INFEASIBLE:
        raise InputError(
            f"with k = {certificate.k} there is no solution, and a proof file holds only bounds on a cost"
        )
    instance, grounds = certificate.instance, certificate.grounds
    keywords, arrays = _keywords(instance)
    arrays["groups/clients"] = narrowed(grounds.client_groups)
    arrays["groups/candidates"] = narrowed(grounds.candidate_groups)
    for field in fields(grounds.evidence):
        arrays[f"evidence/{field.name}"] = np.asarray(getattr(grounds.evidence, field.name))
    for name, clustering in (("clustering", certificate.clustering), ("better", certificate.better)):
        if clustering:
            arrays[f"{name}/labels"] = narrowed(clustering.labels)
    header, claimed = claims_of(certificate)
    header |= {
        "keywords": keywords,
        "shape": list(shape_of(instance)),
        "fingerprint": fingerprint(instance),
        "evidence": grounds.evidence.kind,
    }
    if instance.squares_cosines:
        header["squares_cosines"] = True
    if instance.source.transform is not None:
        header["transform"] = instance.source.transform.as_record()
    if verdicts:
        header["stability"] = stability_header(verdicts, arrays)
    with writing(path, *instance.source.files) as scratch:
        write_archive(scratch, header, arrays | claimed)


def shape_of(instance: Instance) -> tuple[int, int]:
    return instance.n_clients, instance.dimensions or instance.n_candidates


def fingerprint(instance: Instance) -> str:
    """A digest of the numbers that were read, which another spelling of the same table doesn't change."""
    table = instance.matrix if instance.rows is None else instance.rows
    if network := instance.network:
        table = network.backward
    parts = [table] if isinstance(table, np.ndarray) else [table.indptr, table.indices, table.data]
    parts += [network.targets] if network else []
    digest = hashlib.sha256()
    for part in (np.array(shape_of(instance)), *parts, instance.weights, instance.candidates):
        flat = np.ravel([] if part is None else part)
        for start in range(0, len(flat), 2**16):
            digest.update(np.add(flat[start : start + 2**16], 0.0).astype("<f8", copy=False).data)  # -0 is 0
    if (
        instance.conditions
    ):  # Bounds may happen to hold under other conditions, but the proof is not about those.
        digest.update(instance.objective.encode())
    for name, value in sorted(instance.conditions.items()):
        digest.update(name.encode() + np.add(np.ravel(value), 0.0).astype("<f8").tobytes())
    return OF_ARCS * bool(network) + digest.hexdigest()


def _keywords(instance: Instance) -> tuple[dict[str, Any], Arrays]:
    """The keywords that restate the problem: plain values, and arrays."""
    weights = instance.weights.copy()
    weights[instance.dropped] = np.nan  # A missing weight may be all that drops the row.
    stated: dict[str, Any] = {
        "objective": str(instance.objective),
        "centers": str(instance.centers),
        "metric": str(instance.metric),
        "missing": "error",
        "weights": None if (weights == 1).all() else weights,
        "candidates": instance.candidates,
        "fixed": instance.fixed if len(instance.fixed) else None,
        **instance.conditions,
        **instance.source.recipe,
    }
    arrays = {f"keywords/{name}": value for name, value in stated.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in stated.items() if not isinstance(value, np.ndarray | None)}
    return plain, arrays
