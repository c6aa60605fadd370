"""python -m reports.paper.table1: the paper's Table 1, on four real datasets with their true classes."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits

import certify
from certify.text.numbers import about, down, interval, percent, percent_up, up
from certify_lp.runtime.arrays import Floats, Ints
from reports.benchmarks.harness import data_path
from reports.paper.common import PROBLEM, RESULTS, true_clustering, write_table

_SEEDS = 10


def datasets() -> Iterator[tuple[str, Floats, Ints]]:
    abalone, iris, libras = (
        np.array([line.split(",") for line in data_path(f"uci/{name}.data").read_text().split()])
        for name in ("abalone", "iris", "movement_libras")
    )
    # The paper counts eight columns for abalone, so the sex is one of them; it doesn't say how it is coded.
    abalone[:, 0] = ["MFI".index(sex) for sex in abalone[:, 0]]
    digits = np.column_stack(load_digits(return_X_y=True))
    tables = {
        "abalone": abalone,
        "digits": digits,
        "first 1,000 digits": digits[:1000],
        "iris": iris,
        "libras": libras,
    }
    for name, table in tables.items():
        yield name, table[:, :-1].astype(float), np.unique(table[:, -1], return_inverse=True)[1]


def share_correct(labels: Ints, classes: Ints) -> float:
    """Under the best one-to-one matching of clusters and classes."""
    counts = np.zeros((labels.max() + 1, classes.max() + 1))
    np.add.at(counts, (labels, classes), 1)
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels))


def column(points: Floats, classes: Ints) -> dict[str, str]:
    start, k = time.perf_counter(), int(classes.max()) + 1
    lp = certify.relaxation(points, k, **PROBLEM).lower_bound
    runs = [certify.local_search(points, k, seed=seed, **PROBLEM) for seed in range(_SEEDS)]
    solved = certify.solve(points, k, gap=0, time_limit=20, **PROBLEM)
    truth = true_clustering(points, classes, solved)
    true_beta, best_beta = certify.beta(truth), certify.beta(solved)
    costs, correct = [run.cost for run in runs], [share_correct(run.labels, classes) for run in runs]
    assert solved.labels is not None
    return {
        "points, columns, k": f"{len(points):,}, {points.shape[1]}, {k}",
        "LP": down(lp),
        "optimum": up(solved.upper_bound)
        if solved.status == "optimal"
        else interval(solved.lower_bound, solved.upper_bound, 7),
        "Algorithm 1": up(costs[0]),
        f"Algorithm 1 above the LP, best of {_SEEDS} seeds": percent_up(round(min(costs) / lp - 1, 9)),
        f"Algorithm 1 above the LP, worst of {_SEEDS} seeds": percent_up(round(max(costs) / lp - 1, 9)),
        "true classes": up(truth.upper_bound),
        "true classes over the LP": about(truth.upper_bound / lp),
        f"correct, Algorithm 1, over {_SEEDS} seeds": " to ".join(
            dict.fromkeys(map(percent, (min(correct), max(correct))))
        ),
        "correct, optimum": percent(share_correct(solved.labels, classes)),
        "β of the true classes, over their own cost": about(true_beta.value or 0),
        "β of the true classes, over the optimum": about(true_beta.low),
        "β of the optimum": about(best_beta.low),
        "seconds for all of this": about(time.perf_counter() - start, 2),
    }


def main() -> None:
    columns = {name: column(points, classes) for name, points, classes in datasets()}
    rows = [[label, *(each[label] for each in columns.values())] for label in columns["iris"]]
    write_table(RESULTS / "table1.md", "Table 1: real data with its true classes", ["", *columns], rows)


if __name__ == "__main__":
    main()
