"""From a certificate of partitioned data to its proof file. Labels that follow from the centres aren't stored."""

from typing import Any

import numpy as np

from certify.errors import InputError
from certify.files import FilePath, writing
from certify.proof.archive import Arrays, write_archive
from certify.results.partitioned import PartitionedCertificate, SummedEvidence

MOST_BYTES = 2**30
"""Of weights or labels that aren't columns of the data, and so have to go into the proof."""


def save_partitioned(certificate: PartitionedCertificate, path: FilePath) -> None:
    instance: Any = certificate.instance
    dataset, evidence, clustering = instance.dataset, certificate.grounds.evidence, certificate.clustering
    assert isinstance(evidence, SummedEvidence)
    assert clustering is not None
    arrays: Arrays = {f"evidence/{name}": np.asarray(array) for name, array in evidence.fields.items()}
    found = {name: each for name in ("clustering", "better") if (each := getattr(certificate, name))}
    arrays |= {f"{name}/centres": each.solution for name, each in found.items()}
    history = [(past.seconds, past.lower_bound, past.upper_bound) for past in certificate.history]
    arrays["history"] = np.array(history, np.float64).reshape(-1, 3)
    marks = [(digest.rows, digest.points.value, digest.weights.value) for digest in dataset.digests]
    arrays["partitions/digests"] = np.array(marks, np.uint64)
    arrays["partitions/names"] = np.frombuffer("\0".join(dataset.names).encode(errors="replace"), np.uint8)
    keywords = {name: str(getattr(instance, name)) for name in ("objective", "centers", "metric")}
    keywords |= instance.source.recipe
    labels = {"column": keywords.pop("labels", None), "groups": clustering.group_names}
    if "weights" in dataset.beside:
        arrays["keywords/weights"] = _gathered(
            "weights", dataset.beside["weights"].astype(np.float64), dataset
        )
    if "labels" in dataset.beside:
        arrays["clustering/labels"] = _gathered("labels", clustering.labels.astype(np.int16), dataset)
    header = {
        "partitioned": True,
        "keywords": keywords,
        "labels": labels if clustering.group_names else None,
        "k": int(certificate.k),
        "shape": [instance.n_clients, instance.dimensions],
        "fingerprint": dataset.digest.fingerprint,
        "lower_bound": float(certificate.lower_bound),
        "costs": {name: float(each.cost) for name, each in found.items()},
        "status": str(certificate.status),
        "evidence": evidence.name,
        "audited": certificate.audited,
        "method": certificate.method,
        "seconds": float(certificate.seconds),
    }
    if certificate.within is not None:
        header["within"] = certificate.within
    with writing(path, *instance.source.files) as scratch:
        write_archive(scratch, header, arrays)


def _gathered(role: str, values: Any, dataset: Any) -> Any:
    if values.nbytes > MOST_BYTES:
        raise InputError(
            f"the proof would have to hold {values.size:,} {role}; make them a column of the data instead"
        )
    return values.compute(scheduler=dataset.executor)
