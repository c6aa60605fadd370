"""What `verify` returns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate, verdict_section
from certify.results.problem_text import problem_section
from certify.text.numbers import down, up
from certify.text.sections import Readable, Section


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Readable):
    """The bounds are the checker's own. They are true even if the proof is invalid: then often 0 and inf."""

    valid: bool
    reason: str
    lower_bound: float = 0.0
    upper_bound: float = math.inf
    certificate: Certificate | None = None
    """If the proof is valid: what it claims and, in `instance` and `k`, the problem that it speaks of."""
    stability: tuple[ApproximationStability, ...] = ()
    """If it is valid and holds verdicts: each with the `eps`, `low`, `high` and `verdict` that the checker derived."""

    _brief = ("valid", "reason", "lower_bound", "upper_bound")

    def __bool__(self) -> bool:
        return self.valid

    def sections(self) -> list[Section]:
        if self.certificate is None:
            return [Section("The proof is NOT valid", facts=[("reason", self.reason)])]
        facts = [("lower bound", down(self.lower_bound))]
        if self.upper_bound < math.inf:
            facts.append(("cost", up(self.upper_bound)))
        # Whoever wrote the proof chose k, the weights and the columns, so the reader must see them.
        return [
            Section("The proof is valid", ["The checker derived these bounds from the data."], facts),
            verdict_section(self.certificate),
            *(section for each in self.stability for section in each.sections()),
            problem_section(self.certificate.instance, self.certificate.k),
        ]

    def as_record(self) -> dict[str, Any]:
        """Plain values for JSON."""
        record: dict[str, Any] = {name: getattr(self, name) for name in self._brief}
        record["upper_bound"] = self.upper_bound if self.upper_bound < math.inf else None
        if self.certificate:
            instance = self.certificate.instance
            record |= {
                "n": instance.n_clients,
                "d": instance.dimensions,
                "k": self.certificate.k,
                "objective": instance.objective,
                "centers": instance.centers,
                "metric": instance.metric,
                "columns": instance.source.columns,
                "standardized": instance.source.scaling is not None,
                "weighted": bool((instance.weights != 1).any()),
                "candidates": instance.n_candidates,
                "fixed": instance.fixed.tolist(),
                "conditions": {
                    name: np.asarray(value).tolist() for name, value in instance.conditions.items()
                },
                "status": self.certificate.status,
                "transformed": instance.source.transform is not None,
                "within": self.certificate.within,
                "passes": self.certificate.passes,
                "stability": [each.as_record() for each in self.stability],
            }
        return record
