"""Checks a proof about partitioned data. One pass gives the costs, the fingerprint and the sums for the bound."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.errors import InputError, UnreadableFile, shown
from certify.problem.partitioned import Block, PartitionedInstance
from certify.proof.archive import Arrays, in_folder
from certify.proof.checker.problem import Floats, Rejected, checked_array, require
from certify.proof.checker.streamed.nearest import Cost, cost_of, merged_costs, nearest
from certify.proof.claims import CONFIRMED, false_claim, stated_history, stated_method
from certify.proof.partitioned.bounds import sums_for
from certify.proof.verdict import Verification
from certify.readers.partitioned.labels import Groups, block_labels, kept_rows, lazy_clustering
from certify.readers.partitioned.opening import open_partitioned
from certify.results.certificate import Status, verdict_section
from certify.results.partitioned import (
    PartitionedCertificate,
    SummedEvidence,
    problem_record,
    problem_section,
)
from certify.text.numbers import down, up
from certify.text.sections import Section
from certify_lp.bracket import ROUNDING_ALLOWANCE, relative_gap
from certify_lp.runtime.blas import single_threaded_blas

_MALFORMED = (ArithmeticError, LookupError, MemoryError, TypeError, ValueError)


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedVerification(Verification):
    """Of a valid proof."""

    def sections(self) -> list[Section]:
        assert self.certificate is not None
        facts = [("lower bound", down(self.lower_bound)), ("cost", up(self.upper_bound))]
        return [
            Section("The proof is valid", ["The checker derived these bounds from the data."], facts),
            verdict_section(self.certificate),
            problem_section(self.certificate.instance, self.certificate.k),
        ]

    def as_record(self) -> dict[str, Any]:
        assert self.certificate is not None
        record = {name: getattr(self, name) for name in self._brief} | problem_record(
            self.certificate.instance
        )
        return record | {
            "k": self.certificate.k,
            "status": self.certificate.status,
            "within": self.certificate.within,
            "passes": self.certificate.passes,
        }


class _Claimed(NamedTuple):
    centres: Floats
    groups: Groups | None


def verify_partitioned(header: dict[str, Any], arrays: Arrays, data: Any, executor: Any) -> Verification:
    """For a header of the proper types. Raises Rejected or InputError."""
    k, claims, fields = header["k"], header["costs"], in_folder(arrays, "evidence")
    try:
        instance, groups = _restated(header, arrays, data, executor)
        claimed = {
            name: _claimed(instance, k, arrays[f"{name}/centres"], groups if name == "clustering" else None)
            for name in claims
        }
        require("clustering" in claimed, "it has no clustering")
        sums = sums_for(instance, k, header["evidence"], fields)
        work = partial(_of_partition, list(claimed.values()), instance.power, sums.of_blocks)
        totals, summed = instance.dataset.reduce(work, partial(_merged, sums.merged))
        _check_data(instance, header, arrays)
        with single_threaded_blas(), np.errstate(all="ignore"):
            lower = sums.bound(summed)
        past = checked_array(np.nan_to_num(arrays["history"]), "history", "f", None, 3)
    except InputError:
        raise
    except _MALFORMED as error:
        raise Rejected(f"the proof is malformed ({type(error).__name__})") from error
    costs = {
        name: total.rounded(instance.dimensions, +1) for name, total in zip(claimed, totals, strict=True)
    }
    upper, best = costs["clustering"], min(costs.values())
    least = totals[list(claimed).index("clustering")].rounded(instance.dimensions, -1)
    require(0 <= lower <= best < math.inf, "the evidence contradicts the clustering")
    if fault := false_claim(
        header, lower, costs, least, lambda: relative_gap(lower, upper) <= ROUNDING_ALLOWANCE
    ):
        return Verification(False, fault, lower, upper)
    found = {
        name: lazy_clustering(instance, each.centres, costs[name], total.sizes, each.groups, nearest)
        for (name, each), total in zip(claimed.items(), totals, strict=True)
    }
    stated, method = float(header["lower_bound"]), stated_method(header)
    history = stated_history(past, stated, best)
    evidence, status = SummedEvidence(header["evidence"], fields), Status(header["status"])
    certificate = PartitionedCertificate.of(
        found["clustering"], k, stated, status, method, evidence, history, float(header["seconds"])
    )
    certificate = replace(
        certificate,
        audited=header["audited"],
        better=found.get("better"),
        least_cost=least,
        within=header.get("within"),
    )
    return PartitionedVerification(True, CONFIRMED, lower, upper, certificate)


def _restated(
    header: dict[str, Any], arrays: Arrays, data: Any, executor: Any
) -> tuple[PartitionedInstance, Groups | None]:
    """The recorded problem on this data, which may be an array where it was a table."""
    keywords, labels, groups = header["keywords"] | in_folder(arrays, "keywords"), None, None
    if header.get("labels") is not None:
        labels, groups = header["labels"]["column"], tuple(header["labels"]["groups"])
        kinds = {type(name) for name in groups}
        require(kinds in ({int}, {str}) and list(groups) == sorted(set(groups)), "the groups are malformed")
        if labels is None:  # A dropped row has the label -1, which is never read.
            labels = np.array(groups)[arrays["clustering/labels"]]
    try:
        return open_partitioned(data, keywords, executor, labels), groups
    except UnreadableFile:
        raise
    except InputError as error:
        try:
            return open_partitioned(data, keywords | {"columns": None}, executor, labels), groups
        except InputError:
            raise Rejected(f"the proof is for other data: {error}") from None


def _claimed(instance: PartitionedInstance, k: int, centres: Any, groups: Groups | None) -> _Claimed:
    centres = checked_array(centres, "centres", "f", None, None)
    columns = f"it speaks of {centres.shape[1]} columns, not {instance.dimensions}"
    require(centres.shape[1] == instance.dimensions, f"the proof is for other data: {columns}")
    require(max(1, len(groups or ())) <= len(centres) <= k, f"the clustering doesn't have 1 to {k} centres")
    require(np.abs(centres).max() < 1e110, "a centre is too far out")
    return _Claimed(centres, groups)


def _check_data(instance: PartitionedInstance, header: dict[str, Any], arrays: Arrays) -> None:
    dataset, shape = instance.dataset, [instance.n_clients, instance.dimensions]
    if shape == header["shape"] and dataset.digest.fingerprint == header["fingerprint"]:
        require(header["k"] <= shape[0], "there are fewer points than centres")
        return
    names = arrays["partitions/names"].tobytes().decode(errors="replace").split("\0")
    then = dict(zip(names, arrays["partitions/digests"].tolist(), strict=True))
    now = {
        name: [d.rows, d.points.value, d.weights.value]
        for name, d in zip(dataset.names, dataset.digests, strict=True)
    }
    cause = f"it speaks of a table of shape {shown(header['shape'])}, not {shape}"
    if shape == header["shape"]:
        cause = "the numbers or their order differ"
    # Partitions can be compared only if the rows are cut as they were.
    if (
        any(then.get(name) == marks for name, marks in now.items())
        or [m[0] for m in then.values()] == dataset.lengths()
    ):
        faults = [f"{shown(name)} is missing" for name in then if name not in now]
        faults += [
            f"{name} {'differs' if name in then else 'is new'}" for name in now if then.get(name) != now[name]
        ]
        cause = ", and ".join([*faults[:1], cause])
    raise Rejected(f"the proof is for other data: {cause}")


def _of_partition(
    claimed: list[_Claimed], power: int, add_up: Any, partition: Iterable[Block]
) -> tuple[list[Cost], Any]:
    costs = [[Cost(0.0, 0.0, np.zeros(len(centres), np.int64))] for centres, _ in claimed]

    def costed() -> Iterator[Block]:
        for block in filter(lambda kept: len(kept.points), map(kept_rows, partition)):
            for own, (centres, groups) in zip(costs, claimed, strict=True):
                labels = block_labels(block, centres, groups, nearest)
                own.append(cost_of(block.points, block.weights, centres, labels, power))
            yield block

    summed = add_up(costed())
    return [merged_costs(own) for own in costs], summed


def _merged(merge: Any, parts: Sequence[tuple[list[Cost], Any]]) -> tuple[list[Cost], Any]:
    costs, sums = zip(*parts, strict=True)
    return [merged_costs(own) for own in zip(*costs, strict=True)], merge(sums)
