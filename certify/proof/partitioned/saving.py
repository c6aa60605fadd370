"""From a certificate of partitioned data to its proof file. Labels that follow from the centres aren't stored."""

from typing import Any

import numpy as np

from certify.errors import InputError
from certify.files import FilePath, writing
from certify.proof.archive import write_archive
from certify.proof.claims import claims_of
from certify.results.partitioned import PartitionedCertificate, SummedEvidence

MOST_BYTES = 2**30
"""Of weights or labels that aren't columns of the data, and so have to go into the proof."""


def save_partitioned(certificate: PartitionedCertificate, path: FilePath) -> None:
    instance: Any = certificate.instance
    dataset, evidence, clustering = instance.dataset, certificate.grounds.evidence, certificate.clustering
    assert isinstance(evidence, SummedEvidence)
    assert clustering is not None
    header, arrays = claims_of(certificate)
    arrays |= {f"evidence/{name}": np.asarray(array) for name, array in evidence.fields.items()}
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
    header |= {
        "partitioned": True,
        "keywords": keywords,
        "labels": labels if clustering.group_names else None,
        "shape": [instance.n_clients, instance.dimensions],
        "fingerprint": dataset.digest.fingerprint,
        "evidence": evidence.name,
    }
    with writing(path, *instance.source.files) as scratch:
        write_archive(scratch, header, arrays)


def _gathered(role: str, values: Any, dataset: Any) -> Any:
    if values.nbytes > MOST_BYTES:
        raise InputError(
            f"the proof would have to hold {values.size:,} {role}; make them a column of the data instead"
        )
    return values.compute(scheduler=dataset.executor)
