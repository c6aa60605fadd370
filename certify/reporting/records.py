"""Results as JSON. What is infinite, unknown or doesn't apply is null."""

import json
import math
from typing import Any

from certify.reporting.distances import reach
from certify.reporting.remarks import remarks
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import distance_unit
from certify.results.relaxation import IntegralityGap
from certify.results.sweep import Sweep, elbow
from certify.stability.analysis import Analysis
from certify.stability.common import Subject
from certify.stability.core.measure import Core
from certify.stability.distribution.beta import Beta, beta

Record = dict[str, Any]


def as_json(result: Certificate | Sweep | Analysis | IntegralityGap) -> str:
    return json.dumps(as_record(result), allow_nan=False)


def as_record(result: Certificate | Sweep | Analysis | IntegralityGap) -> Record:
    """Plain lists, dicts, text and finite numbers."""
    if isinstance(result, Sweep):
        record = _sweep(result)
    elif isinstance(result, IntegralityGap):
        record = _relaxation(result)
    elif isinstance(result, Analysis):
        record = _certificate(result.certificate, result.beta) | _analysis(result)
    else:
        record = _certificate(result, beta(result))
    return dict(_plain(record))


def _problem(certificate: Certificate) -> Record:
    instance = certificate.instance
    return {
        "n": instance.n_clients,
        "d": instance.dimensions,
        **_fields(instance, "objective centers metric"),
        **_fields(instance.source, "columns notes"),
        "unit": distance_unit(instance) or None,
        "standardized": instance.source.scaling is not None,
        **({"conditions": dict(instance.conditions)} if instance.conditions else {}),
    }


def _certificate(certificate: Certificate, measured: Beta) -> Record:
    record = {
        **_problem(certificate),
        **_fields(
            certificate, "k lower_bound upper_bound gap status method center_indices center_names seconds"
        ),
        "beta": measured.value if measured.applies else None,
        "beta_low": measured.low if measured.applies else None,
        "beta_high": measured.high if measured.applies else None,
        "beta_describes_optimum": measured.subject is Subject.OPTIMUM,
    }
    shares = certificate.explained_variance
    record["explained_variance"] = shares._asdict() if shares else None
    if certificate.instance.conditions and certificate.clustering:
        record["left_out"] = certificate.clustering.left_out
    record |= _described(certificate.clustering)
    record["remarks"] = remarks(certificate.clustering) if certificate.clustering else []
    if certificate.audited:
        record |= _fields(certificate, "within passes")
        record["excess"] = certificate.excess._asdict()
        record["relative_excess"] = certificate.relative_excess._asdict()
        record["better"] = _fields(certificate.better, "cost center_indices center_names")
        if certificate.better:
            record["better"] |= _described(certificate.better)
        record["moved"] = certificate.moved
    return record


def _described(clustering: Clustering | None) -> Record:
    return dict(
        zip(
            ("mean_distance", "p90_distance", "max_distance"),
            reach(clustering) if clustering else [None] * 3,
            strict=True,
        )
    )


def _relaxation(result: IntegralityGap) -> Record:
    from certify.reporting.fractional import solution_frame

    table, found = solution_frame(result.relaxation), result.certificate

    def listing(variable: str, *titles: str) -> list[Record]:
        return (
            table.filter(variable=variable)
            .select(*titles, *(f"{title}_index" for title in titles), "value")
            .to_dicts()
        )

    return {
        **_problem(found),
        **_fields(result.relaxation, "k lower_bound"),
        "y": listing("y", "candidate"),
        "x": listing("x", "client", "candidate"),
        "duals": listing("dual", "client"),
        "optimum": found.optimum._asdict(),
        "integrality_gap": _fields(result, "low high"),
        **_fields(found, "status center_indices center_names seconds"),
    }


def _sweep(sweep: Sweep) -> Record:
    rows = [
        _certificate(row.certificate, beta(row.certificate)) | {"orss": _fields(row.orss, "low high applies")}
        for row in sweep
    ]
    for record, row in zip(rows, sweep, strict=True):
        record |= {
            "verdict": row.verdict,
            "approximation": row.approximation and row.approximation.as_record(),
        }
    found = elbow(sweep)
    summary = {"elbow": found[0].k if found else None, **_fields(sweep, "shortlist seconds interrupted")}
    return {**_problem(sweep[0].certificate), "rows": rows, **summary}


def _analysis(analysis: Analysis) -> Record:
    resilience = _fields(analysis.resilience, "low high applies unique statement")
    resilience["witness"] = _fields(analysis.resilience.witness, "alpha centers leaving entering")
    pairing = _fields(
        analysis.pairing, "local reference local_cost reference_cost lhs rhs slack holds statement"
    )
    if analysis.pairing:
        pairing["swaps"] = [
            _fields(swap, "leaving entering bound change holds") for swap in analysis.pairing.swaps
        ]
    return {
        "verdict": analysis.verdict,
        "approximation": [each.as_record() for each in analysis.approximation],
        "delta": analysis.beta.delta,
        "separation": _fields(analysis.separation, "gamma threshold applies statement"),
        "orss": _fields(analysis.orss, "low high applies statement"),
        "resilience": resilience,
        "cores": [_core(core) for core in analysis.cores],
        "pairing": pairing,
        "theorems": [_fields(theorem, "name verdict swap_size statement") for theorem in analysis.theorems],
        **_fields(analysis, "interrupted"),
        "analysis_seconds": analysis.seconds,
    }


def _core(core: Core) -> Record:
    is_known = core.applies or core.finished
    shares = [
        dict(zip(("firm", "movable", "undecided"), row, strict=True)) for row in core.by_cluster.tolist()
    ]
    known = {"fraction": core.fraction if is_known else None, "by_cluster": shares if core.applies else None}
    return {**_fields(core, "eps applies finished statement"), **known}


def _fields(result: object, names: str) -> Any:
    return None if result is None else {name: getattr(result, name) for name in names.split()}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
