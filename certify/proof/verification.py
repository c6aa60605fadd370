"""Reads a proof and its data, hands them to the checker, and compares the claims with what it derives."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from certify.errors import InputError, UnreadableFile, shown
from certify.files import FilePath
from certify.problem.instance import Instance, Objective
from certify.problem.keywords import KEYWORDS, Role, keywords_in
from certify.problem.matrices import is_sparse, tabulated
from certify.problem.validation import checked_k
from certify.proof.archive import Arrays, in_folder, read_archive
from certify.proof.checker import derived_lower_bound
from certify.proof.checker.clustering import least_cost, upper_bound
from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Problem, Rejected, merged, require
from certify.proof.claims import CONFIRMED, false_claim, stated_history, stated_method
from certify.proof.saving import OF_ARCS, fingerprint, shape_of
from certify.proof.stability import FOLDERS, checked_verdicts
from certify.proof.statement import checker_problem, saved_clustering
from certify.proof.verdict import Verification
from certify.readers import Transformed, read_instance
from certify.readers.names import ColumnName, Positions
from certify.readers.partitioned import is_partitioned
from certify.readers.reading import FIRST_EDITION
from certify.results.certificate import Certificate, Grounds, Status
from certify_lp.bracket import ROUNDING_ALLOWANCE, relative_gap
from certify_lp.evidence import Evidence
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.blas import single_threaded_blas

_HEADER_TYPES: dict[str, Any] = {
    "keywords": dict,
    "k": int,
    "shape": list,
    "fingerprint": str,
    "lower_bound": float | int,
    "costs": dict,
    "status": str,
    "evidence": str,
    "audited": bool,
    "method": str,
    "seconds": float | int,
}
_REQUIRED_ARRAYS = ("groups/clients", "groups/candidates", "history")


def verify(path: FilePath, data: Any, executor: Any = None) -> Verification:
    """Check a proof against the data. Raises InputError only if one of the two can't be opened.

    `executor` runs the passes over partitioned data.
    """
    try:
        header, arrays = read_archive(path)
        _check_header(header)
        if header.get("partitioned") is True:
            from certify.proof.partitioned.verification import verify_partitioned

            return verify_partitioned(header, arrays, data, executor)
        require(not is_partitioned(data), "the proof was made in memory, so it needs the data in memory too")
        _check_arrays(header["costs"], arrays)
        instance = _with_old_meaning(_restated(header, arrays, data), header)
        return _judged(instance, checked_k(instance, header["k"]), header, arrays)
    except UnreadableFile:
        raise
    except (Rejected, InputError) as refusal:
        return Verification(False, str(refusal))


def load(path: FilePath, data: Any, executor: Any = None) -> Certificate:
    """The certificate in a proof file, once the checker has confirmed it."""
    verification = verify(path, data, executor)
    if verification.certificate is None:
        raise InputError(f"{path} doesn't verify: {verification.reason}")
    return verification.certificate


def _check_header(header: dict[str, Any]) -> None:
    for name, kind in _HEADER_TYPES.items():
        require(isinstance(header.get(name), kind), f"the header has no proper {name}")
    for name, value in header["keywords"].items():
        kind = (name in KEYWORDS and KEYWORDS[name].saved_as) or ()
        plain = not isinstance(value, list) or all(isinstance(item, str | int) for item in value)
        require(isinstance(value, kind) and plain, f"the keyword {shown(name)} is malformed")
    within = header.get("within", 0.0)
    require(type(within) in (float, int) and 0 <= within <= 1, "the header has no proper within")
    require(isinstance(header.get("transform", {}), dict), "the header has no proper transform")
    costs = header["costs"]
    require(sorted(costs) in ([], ["clustering"], ["better", "clustering"]), "the costs are malformed")
    for number in (header["lower_bound"], header["seconds"], *costs.values()):
        require(isinstance(number, float | int) and 0 <= number < 1e308, "a number of the header is invalid")
    require(
        header["status"] in [each for each in Status if each is not Status.INFEASIBLE],
        "the status is unknown",
    )


def _check_arrays(costs: dict[str, Any], arrays: Arrays) -> None:
    needed = [*_REQUIRED_ARRAYS, *(f"{name}/{part}" for name in costs for part in ("labels", "centres"))]
    for name in needed:
        require(name in arrays, f"the array {name} is missing")
    allowed = {
        *needed,
        *(f"keywords/{name}" for name in ("weights", "candidates", "fixed", *keywords_in(Role.CONDITION))),
    }
    for name in arrays:
        require(
            name in allowed or name.startswith(("evidence/", *FOLDERS)), f"the array {shown(name)} is unknown"
        )


def _restated(header: dict[str, Any], arrays: Arrays, data: Any) -> Instance:
    """The recorded problem on this data. The same numbers may come in another form than they first did."""
    recorded = header["keywords"] | in_folder(arrays, "keywords")
    if isinstance(recorded.get("weights"), str):
        recorded["weights"] = ColumnName(recorded["weights"])
    if "fixed" in recorded:
        recorded["fixed"] = Positions(np.ravel(recorded["fixed"]))
    if "missing" not in recorded:
        recorded |= {"missing": FIRST_EDITION, "symmetric": False, "ignore_case": False}
        data = data.tocoo() if is_sparse(data) else data  # it took every sparse layout so
        if recorded.get("metric") == Metric.PRECOMPUTED:
            recorded.setdefault("same_points", False)
    bare = {name: value for name, value in recorded.items() if name not in keywords_in(Role.LAYOUT)}
    require(not isinstance(data, Instance), "data must be what the problem was first read from")
    causes = []
    attempts = [recorded, bare] if len(bare) < len(recorded) else [recorded]
    if recorded["missing"] is FIRST_EDITION:  # it read any bytes as text, and Latin-1 keeps their digits
        attempts += [keywords | {"encoding": "latin-1"} for keywords in attempts]
    readers = [partial(read_instance, data, **keywords) for keywords in attempts]
    if "steps" in (transform := header.get("transform", {})):
        readers.insert(0, partial(_transformed, data, transform, recorded))
    elif transform:
        causes.append("it is for the output of a pipeline, so pass pipeline[:-1].transform(data)")
    for read in readers:
        try:
            instance = read()
        except UnreadableFile:
            raise
        except InputError as error:
            causes.append(str(error))
            continue
        shape = list(shape_of(instance))
        if shape == header["shape"] and not header["fingerprint"].startswith(OF_ARCS):
            instance = tabulated(instance)
        if shape != header["shape"]:
            causes.append(f"it speaks of a table of shape {shown(header['shape'])}, not {shape}")
        elif fingerprint(instance) != header["fingerprint"]:
            causes.append(
                "the numbers or their order differ" + ", or the side conditions" * bool(instance.conditions)
            )
        else:
            return instance
    raise Rejected(f"the proof is for other data: {causes[0]}")


def _transformed(data: Any, record: dict[str, Any], keywords: dict[str, Any]) -> Instance:
    """The steps are plain data, and running them is arithmetic on the table's columns."""
    from polars.exceptions import PolarsError

    from certify.readers.pipelines.transform import Transform

    try:
        return read_instance(Transformed(data, Transform.from_record(record)), **keywords)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, PolarsError):
        raise InputError("its transform is malformed, or the data is no table") from None


def _with_old_meaning(instance: Instance, header: dict[str, Any]) -> Instance:
    """In version 1, k-means squared cosine distances. A proof that was loaded and saved again says so."""
    if (instance.objective, instance.metric) != (Objective.KMEANS, Metric.COSINE):
        return instance
    is_squared = header["version"] == 1 or header.get("squares_cosines") is True
    require(not (is_squared and instance.is_spherical), "squared cosine distances have no free centres")
    return replace(instance, squares_cosines=is_squared)


def _judged(instance: Instance, k: int, header: dict[str, Any], arrays: Arrays) -> Verification:
    problem, claims = checker_problem(instance), header["costs"]
    costs = {name: upper_bound(problem, k, *_solution(arrays, name)) for name in claims}
    groups = arrays["groups/clients"], arrays["groups/candidates"]
    with single_threaded_blas():  # The checker's products are small, and on a busy machine threads slow them.
        lower = derived_lower_bound(problem, k, *groups, header["evidence"], in_folder(arrays, "evidence"))
    upper, best = costs.get("clustering", math.inf), min(costs.values(), default=math.inf)
    require(lower <= best and lower < math.inf, "the evidence contradicts the clustering")
    # Sines and norms differ between machines in their last digits.
    slack = ROUNDING_ALLOWANCE if instance.metric in (Metric.COSINE, Metric.HAVERSINE) else 0.0
    least = least_cost(problem, k, *_solution(arrays, "clustering")) if "better" in costs else 0.0
    is_optimal = partial(_is_optimal, problem, groups, lower, upper)
    if fault := false_claim(header, lower, costs, least, is_optimal, slack):
        return Verification(False, fault, lower, upper)
    certificate = _certificate(instance, k, header, arrays, costs, least)
    try:
        with single_threaded_blas():
            verdicts = (
                checked_verdicts(certificate, header["stability"], arrays) if "stability" in header else ()
            )
    except Rejected as refusal:
        return Verification(False, str(refusal), lower, upper)
    reason = CONFIRMED + ", and so does the stability" * bool(verdicts)
    return Verification(True, reason, lower, upper, certificate, verdicts)


def _is_optimal(problem: Problem, groups: tuple[Any, Any], lower: float, upper: float) -> bool:
    """Whole costs among the candidates are exact, and leave no room for rounding."""
    if lower == upper or relative_gap(lower, upper) > ROUNDING_ALLOWANCE:
        return lower == upper
    return problem.free or upper >= 2.0**53 or not Distances(merged(problem, *groups)).is_exact


def _certificate(
    instance: Instance, k: int, header: dict[str, Any], arrays: Arrays, costs: dict[str, float], least: float
) -> Certificate:
    found = {name: saved_clustering(instance, cost, *_solution(arrays, name)) for name, cost in costs.items()}
    lower, best = float(header["lower_bound"]), min(costs.values(), default=math.inf)
    past = arrays["history"]
    require(past.ndim == 2 and past.shape[1] == 3 and (past >= 0).all(), "the history is malformed")
    groups = (arrays[name].astype(np.int64) for name in ("groups/clients", "groups/candidates"))
    return Certificate(
        instance,
        k,
        found.get("clustering"),
        lower,
        Status(header["status"]),
        stated_method(header),
        Grounds(_evidence(header["evidence"], in_folder(arrays, "evidence")), *groups),
        stated_history(past, lower, best),
        float(header["seconds"]),
        header["audited"],
        found.get("better"),
        least,
        within=header.get("within"),
    )


def _evidence(kind: str, fields: Arrays) -> Evidence:
    classes = [Evidence]
    for known in classes:
        classes.extend(known.__subclasses__())
    return next(known for known in classes if known.kind == kind)(**fields)


def _solution(arrays: Arrays, name: str) -> tuple[Any, Any]:
    return arrays[f"{name}/labels"], arrays[f"{name}/centres"]
