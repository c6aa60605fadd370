"""Every public call through every interface, on tiny, usual and ten times usual inputs, with peak memory."""

import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import certify
from reports.benchmarks.harness import Table, in_new_process, peak_megabytes, timed

SIZES = (100, 2_000, 20_000)
OPTIONS = {"gap": 0.005, "time_limit": 5}


def mixture(n: int, d: int) -> np.ndarray:
    """Twelve overlapping groups of unequal size and shape."""
    rng = np.random.default_rng([n, d])
    group = rng.choice(12, n, p=rng.dirichlet(np.full(12, 3)))
    return (
        rng.uniform(-4, 4, (12, d))[group] + rng.normal(size=(n, d)) * rng.uniform(0.3, 1.5, (12, d))[group]
    )


def peer(points: np.ndarray, k: int, objective: str, centers: str) -> tuple[float, float] | None:
    """The cost and the seconds of the usual tool, which proves nothing."""
    import kmedoids
    from sklearn.cluster import KMeans
    from sklearn.metrics import euclidean_distances

    if centers == "data":
        if len(points) > 10_000:  # its matrix would take gigabytes
            return None
        return timed(
            lambda: (
                kmedoids.fasterpam(
                    euclidean_distances(points, squared=objective == "kmeans"), k, random_state=0
                ).loss
            )
        )
    if objective == "kmedian":
        return None
    KMeans(2).fit(points[:50])
    return timed(lambda: KMeans(k, n_init=10, random_state=0).fit(points).inertia_)


def measure_solve(n: int, d: int, k: int, objective: str, centers: str) -> tuple[object, ...]:
    keywords, points = {"objective": objective, "centers": centers}, mixture(n, d)
    certify.solve(mixture(400, d), 9, time_limit=0.5, **keywords)
    result, seconds = timed(certify.solve, points, k, **OPTIONS, **keywords)
    row = objective, centers, d, k, n, result.status, f"{result.gap:.2%}", seconds, peak_megabytes()
    if not (theirs := peer(points, k, objective, centers)):
        return *row, "", "", ""
    matched = [past.seconds for past in result.history if past.upper_bound <= theirs[0] * (1 + 1e-4)]
    return *row, theirs[1], matched[0] if matched else "never", f"{result.upper_bound / theirs[0]:.4f}"


def calls(points: np.ndarray, objective: str, folder: Path) -> dict[str, Callable[[], object]]:
    k, problem, proof = 8, {"objective": objective}, folder / "p.proof"
    result = certify.solve(points, k, **OPTIONS, **problem)
    certify.save(result, proof)
    return {
        "solve": lambda: certify.solve(points, k, **OPTIONS, **problem),
        "CertifiedClustering.fit": lambda: certify.CertifiedClustering(k, **OPTIONS, **problem).fit(points),
        "audit": lambda: certify.audit(points, result.labels, **OPTIONS, **problem),
        "sweep, k = 2..6": lambda: certify.sweep(points, range(2, 7), **OPTIONS, **problem),
        "local_search": lambda: certify.local_search(points, k, **problem),
        "relaxation": lambda: certify.relaxation(points, k, **problem),
        "beta": lambda: certify.beta(result),
        "separation": lambda: certify.separation(result),
        "pairing": lambda: certify.pairing(points, range(k), range(k, 2 * k), **problem),
        "resilience, 2 s": lambda: certify.resilience(result, time_limit=2),
        "stable_core, 2 s": lambda: certify.stable_core(result, time_limit=2),
        "analyze, 2 s": lambda: certify.analyze(result, time_limit=2),
        "save": lambda: certify.save(result, proof),
        "verify": lambda: certify.verify(proof, points),
        "load": lambda: certify.load(proof, points),
        "report": lambda: certify.report(result, folder / "r.pdf"),
        "export, 30 candidates": lambda: certify.export(
            points, k, folder / "m.lp", candidates=points[:30], **problem
        ),
    }


def measure_calls(n: int, objective: str) -> dict[str, str]:
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for call in calls(mixture(120, 4), objective, Path(folder)).values():
            call()
        for name, call in calls(mixture(n, 4), objective, Path(folder)).items():
            Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
            figures[name] = f"{timed(call)[1]:.2g} s, {peak_megabytes()} MB"
    return figures


def measure_commands(n: int) -> dict[str, str]:
    runner = (
        "import sys; from certify.cli import main; from reports.benchmarks.harness import peak_megabytes\n"
        "assert not main(sys.argv[1:]); print(peak_megabytes())"
    )
    points, figures = mixture(n, 4), {}
    with tempfile.TemporaryDirectory() as folder:
        table, labels, sites, proof = (f"{folder}/{name}" for name in ("t.csv", "l.csv", "s.csv", "p.proof"))
        np.savetxt(table, points, delimiter=",")
        np.savetxt(sites, points[:30], delimiter=",")
        np.savetxt(labels, certify.local_search(points, 8).labels, fmt="%d")
        gap = ["--gap", str(OPTIONS["gap"])]
        for command in (
            ["solve", table, "-k", "8", *gap, "--save", proof],
            ["verify", proof, table],
            ["audit", table, "--labels", labels, *gap],
            ["sweep", table, "-k", "2..6", *gap],
            ["stability", table, "-k", "8", *gap, "--time-limit", "4"],
            ["export", table, "-k", "8", "--candidates", sites, "-o", f"{folder}/m.lp"],
        ):
            output, seconds = timed(subprocess.check_output, [sys.executable, "-c", runner, *command])
            figures[f"certify {command[0]}"] = f"{seconds:.2g} s, {json.loads(output.splitlines()[-1])} MB"
    return figures


def by_size(title: str, sizes: tuple[int, ...], columns: list[dict[str, str]]) -> Table:
    table = Table(title, ["call", *(f"n = {n:,}" for n in sizes)])
    for name in columns[0]:
        table.add(name, *(column[name] for column in columns))
    return table


def run(quick: bool) -> list[Table]:
    sizes = SIZES[:1] if quick else SIZES
    header = ["objective", "centres", "d", "k", "n", "status", "gap", "s", "MB"]
    solves = Table(
        "`solve` with gap=0.005 and time_limit=5",
        [*header, "peer (s)", "its cost matched (s)", "cost ratio"],
    )
    solves.summary = (
        "The peers prove nothing: FasterPAM with its matrix, up to 10,000 points, and `KMeans(n_init=10)`."
    )
    for objective, centers, d, k, n in itertools.product(
        ("kmedian", "kmeans"), ("data", "anywhere"), (2, 32), (5, 50), sizes
    ):
        solves.add(*in_new_process(measure_solve, n, d, k, objective, centers))
    tables = [solves]
    for objective in ("kmedian", "kmeans"):
        title = f"All calls, {objective} with its default centres, d = 4, k = 8"
        tables.append(by_size(title, sizes, [in_new_process(measure_calls, n, objective) for n in sizes]))
    return [
        *tables,
        by_size("All commands, kmedian, d = 4, k = 8", sizes, [measure_commands(n) for n in sizes]),
    ]
