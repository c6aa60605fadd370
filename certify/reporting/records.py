"""Results as JSON. What is infinite, unknown or doesn't apply is null."""

import json
import math
from typing import Any

from certify.model.results import Certificate
from certify.stability.beta import beta
from certify.stability.results import Beta, Subject

Record = dict[str, Any]


def as_json(result: Any) -> str:
    return json.dumps(as_record(result), allow_nan=False)


def as_record(result: Any) -> Record:
    """Plain lists, dicts, text and finite numbers."""
    record: Record = _plain(_certificate(result))
    return record


def _certificate(certificate: Certificate, measured: Beta | None = None) -> Record:
    instance = certificate.instance
    return {
        "n": instance.n_clients,
        "d": instance.dimensions,
        "k": certificate.k,
        "objective": instance.objective,
        "centers": instance.centers,
        "metric": instance.metric,
        "columns": instance.source.columns,
        "standardized": instance.source.scaling is not None,
        "notes": instance.source.notes,
        "lower_bound": certificate.lower_bound,
        "upper_bound": certificate.upper_bound,
        "gap": certificate.gap,
        "status": certificate.status,
        "method": certificate.method,
        **_beta(measured or beta(certificate)),
        "center_indices": certificate.center_indices,
        "center_names": certificate.center_names,
        "seconds": certificate.seconds,
    }


def _beta(measured: Beta) -> Record:
    return {
        "beta": measured.value if measured.applies else None,
        "beta_low": measured.low if measured.applies else None,
        "beta_high": measured.high if measured.applies else None,
        "beta_describes_optimum": measured.subject is Subject.OPTIMUM,
    }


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
