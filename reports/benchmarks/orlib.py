"""Proofs of optimality on OR-Library, against the exact solver pbp-pmedian. Both are given the matrix."""

import pbp_pmedian

import certify
from certify.readers import read_instance
from reports.benchmarks.harness import Table, data_path, timed, timed_check

LIMIT = 120


def compare(title: str, cases: list[tuple[int, int | None]]) -> Table:
    table = Table(
        title, ["instance", "k", "optimum", "certify (s)", "check (s)", "proof (kB)", "pbp-pmedian (s)"]
    )
    ours = theirs = unfinished = 0
    for number, k in cases:
        instance = read_instance(data_path(f"orlib/pmed{number}.txt"))
        matrix, k = instance.matrix, k or instance.source.k
        result, seconds = timed(certify.solve, matrix, k, gap=0, time_limit=None, metric="precomputed")
        (value, *_), peer_seconds = timed(pbp_pmedian.solve, matrix.T, p=k, time_limit=LIMIT)
        stopped = peer_seconds >= LIMIT
        assert result.status == "optimal"
        assert stopped or round(value) == result.upper_bound
        check_seconds, size = timed_check(result, matrix)
        peer = f"{'over ' * stopped}{peer_seconds:.3g}"
        table.add(f"pmed{number}", k, round(result.upper_bound), seconds, check_seconds, size // 1000, peer)
        ours, theirs, unfinished = ours + seconds, theirs + peer_seconds, unfinished + stopped
    table.summary = (
        f"In all {ours:.1f} s against {theirs:.0f} s, {theirs / ours:.0f}× faster. "
        f"pbp-pmedian was stopped after {LIMIT} s on {unfinished} of them."
    )
    return table


def run(quick: bool) -> list[Table]:
    certify.solve(data_path("orlib/pmed16.txt"), gap=0)
    numbers = range(1, 11 if quick else 41)
    other_k = [(number, (7, 15, 30)[number % 3]) for number in numbers if number % 4 == 1]
    return [
        compare("OR-Library", [(number, None) for number in numbers]),
        compare("Other values of k", other_k),
    ]
