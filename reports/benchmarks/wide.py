"""Every public call through every interface, on tiny, usual and ten times usual inputs, with peak memory.

`python -m reports.benchmarks.wide 20000 outliers xlsx` runs only the calls and commands with one of these words.
"""

import ctypes
import gc
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import certify
from reports.benchmarks.harness import Table, in_new_process, peak_megabytes, timed

SIZES = (100, 2_000, 20_000)
OPTIONS = {"gap": 0.005, "time_limit": 5}
BRIEF = {"gap": 0.005, "time_limit": 2}
K, SITES = 8, 100
Calls = dict[str, Callable[[], object]]
COMMAND = """import sys; from certify.cli import main; from reports.benchmarks.harness import peak_megabytes
assert not main(sys.argv[1:]); print(peak_megabytes())"""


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


def measure_solves(
    sizes: tuple[int, ...], d: int, k: int, objective: str, centers: str
) -> list[tuple[object, ...]]:
    """The sizes rise and the peers come last, so that each peak is that of its own solve."""
    keywords, solved, rows = {"objective": objective, "centers": centers}, [], []
    certify.solve(mixture(400, d), 9, time_limit=0.5, **keywords)
    certify.solve(mixture(sizes[0], d), k, **BRIEF, **keywords)  # Tiny inputs have kernels of their own.
    for n in sizes:
        solved.append((n, *timed(certify.solve, mixture(n, d), k, **OPTIONS, **keywords), peak_megabytes()))
    for n, result, seconds, megabytes in solved:
        against: tuple[object, ...] = ("", "", "")
        if theirs := peer(mixture(n, d), k, objective, centers):
            matched = [past.seconds for past in result.history if past.upper_bound <= theirs[0] * (1 + 1e-4)]
            against = theirs[1], matched[0] if matched else "never", f"{result.upper_bound / theirs[0]:.4f}"
        rows.append(
            (objective, centers, d, k, n, result.status, f"{result.gap:.2%}", seconds, megabytes, *against)
        )
    return rows


def calls(n: int, folder: Path, objective: str) -> Calls:
    points, problem, proof = mixture(n, 4), {"objective": objective}, folder / "p.proof"
    result = certify.solve(points, K, **OPTIONS, **problem)
    certify.save(result, proof)
    return {
        "solve": lambda: certify.solve(points, K, **OPTIONS, **problem),
        "CertifiedClustering.fit": lambda: fitted(points, **OPTIONS, **problem),
        "audit": lambda: certify.audit(points, result.labels, **OPTIONS, **problem),
        "audit, within=0.02": lambda: certify.audit(
            points, result.labels, within=0.02, time_limit=5, **problem
        ),
        "sweep, k = 2..6": lambda: certify.sweep(points, range(2, 7), **OPTIONS, **problem),
        "local_search": lambda: certify.local_search(points, K, **problem),
        "relaxation": lambda: certify.relaxation(points, K, **problem),
        "beta": lambda: certify.beta(result),
        "separation": lambda: certify.separation(result),
        "pairing": lambda: certify.pairing(points, range(K), range(K, 2 * K), **problem),
        "resilience, 2 s": lambda: certify.resilience(result, time_limit=2),
        "stable_core, 2 s": lambda: certify.stable_core(result, time_limit=2),
        "approximation_stability, 2 s": lambda: certify.approximation_stability(result, time_limit=2),
        "analyze, 2 s": lambda: certify.analyze(result, time_limit=2),
        "save": lambda: certify.save(result, proof),
        "verify": lambda: certify.verify(proof, points),
        "load": lambda: certify.load(proof, points),
        "report": lambda: certify.report(result, folder / "r.pdf"),
    }


def fitted(points: np.ndarray, **keywords: object) -> "certify.Certificate":
    return certify.CertifiedClustering(K, **{"objective": "kmedian", **keywords}).fit(points).certificate_


def handing_on(n: int, folder: Path) -> Calls:
    """Each call gets a clustering of its own, as results remember what has been worked out for them."""
    import pandas
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    points, wide = mixture(n, 4), mixture(n, 384).astype(np.float32)
    frame = pandas.DataFrame(points, columns=list("abcd"))
    places = frame.set_axis(["lon", "lat", "c", "d"], axis=1)
    pipeline = make_pipeline(StandardScaler(), KMeans(K, random_state=0)).fit(frame)
    estimator = certify.CertifiedClustering(K, gap=1).fit(points)
    plain, mapped = (
        certify.solve(frame, K, 1, objective="kmeans"),
        certify.solve(places, K, 1, columns="lon,lat"),
    )
    spherical = certify.solve(wide, K, 1, objective="kmeans", metric="cosine")

    def anew(result: "certify.Certificate") -> "certify.Certificate":
        return replace(result, clustering=replace(result.clustering))

    def export(suffix: str) -> object:
        return certify.export(points, K, folder / f"m.{suffix}", candidates=points[:30])

    return {
        "audit of a pipeline": lambda: certify.audit(frame, pipeline, **BRIEF),
        "profiles": lambda: certify.profiles(anew(plain)),
        "assignments": lambda: certify.assignments(anew(plain)),
        "assignments, 384 columns, cosine": lambda: certify.assignments(anew(spherical)),
        "predict": lambda: plain.predict(frame),
        "predict, 384 columns, cosine": lambda: spherical.predict(wide),
        "CertifiedClustering.predict": lambda: estimator.predict(points),
        **{
            f"write_assignments, .{suffix}": lambda suffix=suffix: certify.write_assignments(
                anew(mapped), folder / f"a.{suffix}"
            )
            for suffix in ("csv", "xlsx", "geojson")
        },
        "export, 30 candidates, .lp": lambda: export("lp"),
        "export, 30 candidates, .mps": lambda: export("mps"),
        "export, 3 candidates, with PuLP's objects": lambda: certify.export(
            points, 2, candidates=points[:3]
        ).variables(),
    }


class Variant(NamedTuple):
    data: Callable[[], object]
    keywords: dict[str, object]


def variants(n: int, folder: Path) -> dict[str, Variant]:
    points, free = cache(partial(mixture, n, 4)), {"objective": "kmeans"}
    wide, sites = cache(lambda: mixture(n, 384).astype(np.float32)), {"candidates": points()[:SITES]}

    @cache
    def parquet() -> Path:
        import polars

        (path := folder / "parts").mkdir()
        for at, part in enumerate(np.array_split(mixture(100 * n, 2), 4)):
            polars.DataFrame(part, ["x", "y"]).write_parquet(path / f"{at}.parquet")
        return path

    @cache
    def network() -> Path:
        from reports.benchmarks.networks import towns

        arcs = np.column_stack(towns(n, np.random.default_rng(n)))
        once = arcs[np.unique(np.sort(arcs[:, :2]), axis=0, return_index=True)[1]]
        np.savetxt(
            path := folder / "roads.csv", once, "n%d,n%d,%.6f", header="source,target,minutes", comments=""
        )
        return path

    return {
        "outliers": Variant(points, {"outliers": 0.02}),
        "penalty": Variant(points, {"penalty": 3}),
        "coverage, 100 sites": Variant(points, {"objective": "coverage", "max_distance": 2, **sites}),
        "opening costs, 100 sites": Variant(points, {"opening_costs": n / 20, **sites}),
        "capacities, 100 sites": Variant(points, {"capacities": n // 6, **sites}),
        'lp="highs", 100 sites': Variant(points, {"lp": "highs", **sites}),
        "free k-means with outliers": Variant(points, {"outliers": 0.02, **free}),
        "free k-means with sizes": Variant(points, {"size_max": n // 6, **free}),
        "free k-means, 384 columns": Variant(wide, free),
        "spherical k-means, 384 columns": Variant(wide, {"metric": "cosine", **free}),
        "Parquet folder of 100·n rows": Variant(parquet, free),
        "network": Variant(network, {}),
    }


def variant_calls(n: int, folder: Path, interface: str) -> Calls:
    """An estimator takes only arrays."""
    found: Calls = {}
    for at, (name, (make, keywords)) in enumerate(variants(n, folder).items()):
        data, keywords = make(), keywords | BRIEF
        if interface == "Python":
            found[name] = partial(certify.solve, data, K, **keywords)
        elif interface == "the command":
            found[name] = command(
                "solve", as_file(data, folder / f"{at}.npy"), "-k", K, "--json", *as_options(keywords, folder)
            )
        elif isinstance(data, np.ndarray):
            found[name] = partial(fitted, data, **keywords)
    return found


def as_file(value: object, path: Path) -> object:
    if not isinstance(value, np.ndarray):
        return value
    np.save(path, value)
    return path


def as_options(keywords: dict[str, object], folder: Path) -> list[str]:
    return [
        f"--{name.replace('_', '-')}={as_file(value, folder / f'{name}.npy')}"
        for name, value in keywords.items()
    ]


class Ended(NamedTuple):
    """What a command printed."""

    megabytes: int
    status: str | None
    gap: float | None


def command(*arguments: object) -> Callable[[], Ended]:
    def run() -> Ended:
        *lines, peak = subprocess.check_output(
            [sys.executable, "-c", COMMAND, *map(str, arguments)]
        ).splitlines()
        found = json.loads(b"".join(lines)) if "--json" in arguments else {}
        return Ended(int(peak), found.get("status"), found.get("gap"))

    return run


def commands(n: int, folder: Path) -> Calls:
    points, gap = mixture(n, 4), ("--gap", OPTIONS["gap"])
    table, labels, sites, proof = (folder / name for name in ("t.csv", "l.csv", "s.csv", "p.proof"))
    np.savetxt(table, points, delimiter=",")
    np.savetxt(sites, points[:30], delimiter=",")
    result = certify.solve(table, K, **OPTIONS)
    np.savetxt(labels, result.labels, fmt="%d")
    certify.save(result, proof)
    solve = partial(command, "solve", table, "-k", K, *gap)
    return {
        "certify solve": solve("--save", folder / "q.proof"),
        "certify solve -o a.xlsx": solve("-o", folder / "a.xlsx"),
        "certify solve -o a.geojson, two columns": solve("--columns", "1,2", "-o", folder / "a.geojson"),
        "certify verify": command("verify", proof, table),
        "certify audit": command("audit", table, "--labels", labels, *gap),
        "certify audit --within 0.02": command("audit", table, "--labels", labels, "--within", 0.02),
        "certify sweep": command("sweep", table, "-k", "2..6", *gap),
        "certify stability": command("stability", table, "-k", K, *gap, "--time-limit", 4),
        "certify relaxation, 30 candidates": command(
            "relaxation", table, "-k", K, "--candidates", sites, *gap
        ),
        "certify export, 30 candidates": command(
            "export", table, "-k", K, "--candidates", sites, "-o", folder / "m.lp"
        ),
    }


TABLES: dict[str, Callable[[int, Path], Calls]] = {
    **{
        f"All calls, {objective} with its default centres, d = 4, k = 8": partial(calls, objective=objective)
        for objective in ("kmedian", "kmeans")
    },
    "Using a result": handing_on,
    "All commands, kmedian, d = 4, k = 8": commands,
    **{
        f"Side conditions and other data through {interface}, k = 8, with gap=0.005 and time_limit=2": partial(
            variant_calls, interface=interface
        )
        for interface in ("Python", "the estimator", "the command")
    },
}


def measure(title: str, n: int, words: Sequence[str] = ()) -> dict[str, str]:
    """Calls in this process first run on a small input, which loads their kernels."""

    def chosen(n: int, folder: str) -> Calls:
        found = TABLES[title](n, Path(folder))
        return {
            name: call for name, call in found.items() if not words or any(word in name for word in words)
        }

    figures = {}
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as folder:
        for call in chosen(120, small).values() if "command" not in title else ():
            call()
        for name, call in chosen(n, folder).items():
            figures[name] = measured(call)
    return figures


def measured(call: Callable[[], object]) -> str:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the peak would count what earlier calls have freed
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    result, seconds = timed(call)
    figure = f"{seconds:.2g} s, {result.megabytes if isinstance(result, Ended) else peak_megabytes()} MB"
    is_open = isinstance(result, Ended | certify.Certificate) and result.status in ("time_limit", "stalled")
    return f"{figure}, gap {result.gap:.1%}" if is_open else figure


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
    for objective, centers, d, k in itertools.product(
        ("kmedian", "kmeans"), ("data", "anywhere"), (2, 32), (5, 50)
    ):
        for row in in_new_process(measure_solves, sizes, d, k, objective, centers):
            solves.add(*row)
    return [
        solves,
        *(by_size(title, sizes, [in_new_process(measure, title, n) for n in sizes]) for title in TABLES),
    ]


if __name__ == "__main__":
    for heading in TABLES:
        by_size(heading, (int(sys.argv[1]),), [measure(heading, int(sys.argv[1]), sys.argv[2:])])
