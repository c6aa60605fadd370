"""Clusterings with proved bounds, checkable proofs and measures of stability."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from certify.estimator import CertifiedClustering as CertifiedClustering
    from certify.model.errors import InputError as InputError
    from certify.model.results import Certificate as Certificate
    from certify.model.results import Clustering as Clustering
    from certify.model.results import Relaxation as Relaxation
    from certify.model.results import Status as Status
    from certify.model.sweeps import Sweep as Sweep
    from certify.proof.saving import save as save
    from certify.proof.verdict import Verification as Verification
    from certify.proof.verification import load as load
    from certify.proof.verification import verify as verify
    from certify.reporting.document import report as report
    from certify.reporting.plots.audit import plot_better as plot_better
    from certify.reporting.plots.audit import plot_given as plot_given
    from certify.reporting.plots.beta import plot_beta as plot_beta
    from certify.reporting.plots.bounds import plot_bounds as plot_bounds
    from certify.reporting.plots.bounds import plot_gap as plot_gap
    from certify.reporting.plots.clusters import plot_clusters as plot_clusters
    from certify.reporting.plots.core import plot_core as plot_core
    from certify.reporting.plots.core import plot_core_shares as plot_core_shares
    from certify.reporting.plots.pairing import plot_pairing as plot_pairing
    from certify.reporting.plots.pairing import plot_swaps as plot_swaps
    from certify.reporting.plots.sweep import plot_orss as plot_orss
    from certify.reporting.plots.sweep import plot_sweep as plot_sweep
    from certify.reporting.plots.thresholds import plot_resilience as plot_resilience
    from certify.reporting.plots.thresholds import plot_separation as plot_separation
    from certify.reporting.rows import assignments as assignments
    from certify.stability.analysis import analyze as analyze
    from certify.stability.beta import beta as beta
    from certify.stability.core import stable_core as stable_core
    from certify.stability.pairing import pairing as pairing
    from certify.stability.resilience import resilience as resilience
    from certify.stability.results import Analysis as Analysis
    from certify.stability.separation import separation as separation
    from certify.workflows.audit import audit as audit
    from certify.workflows.export import export as export
    from certify.workflows.local_search import local_search as local_search
    from certify.workflows.relaxation import relaxation as relaxation
    from certify.workflows.solve import solve as solve
    from certify.workflows.sweep import sweep as sweep

# Names load on first use, so that `certify --help` and `certify verify` never wait for numba or matplotlib.
_HOMES = {
    "analyze": "stability.analysis",
    "stable_core": "stability.core",
    "resilience": "stability.resilience",
    "audit": "workflows.audit",
    "sweep": "workflows.sweep",
    "Sweep": "model.sweeps",
    "pairing": "stability.pairing",
    "separation": "stability.separation",
    "Analysis": "stability.results",
    "beta": "stability.beta",
    "relaxation": "workflows.relaxation",
    "local_search": "workflows.local_search",
    "solve": "workflows.solve",
    "Relaxation": "model.results",
    "Certificate": "model.results",
    "Clustering": "model.results",
    "InputError": "model.errors",
    "Status": "model.results",
    "Verification": "proof.verdict",
    "CertifiedClustering": "estimator",
    "assignments": "reporting.rows",
    "export": "workflows.export",
    "load": "proof.verification",
    "save": "proof.saving",
    "verify": "proof.verification",
    "report": "reporting.document",
    "plot_bounds": "reporting.plots.bounds",
    "plot_gap": "reporting.plots.bounds",
    "plot_clusters": "reporting.plots.clusters",
    "plot_given": "reporting.plots.audit",
    "plot_better": "reporting.plots.audit",
    "plot_sweep": "reporting.plots.sweep",
    "plot_orss": "reporting.plots.sweep",
    "plot_core": "reporting.plots.core",
    "plot_core_shares": "reporting.plots.core",
    "plot_beta": "reporting.plots.beta",
    "plot_resilience": "reporting.plots.thresholds",
    "plot_separation": "reporting.plots.thresholds",
    "plot_pairing": "reporting.plots.pairing",
    "plot_swaps": "reporting.plots.pairing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'certify' has no attribute {name!r}")
    return getattr(import_module(f"certify.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
