"""Draws and solves the Gaussian mixtures. Each result is appended to a log, from which a later run resumes."""

import argparse
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import certify
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.executors import spread
from reports.paper.common import PROBLEM, RESULTS, true_clustering

KS = (5, 50, 100)
# In each dimension, the variances reach from clusters well apart to well past the last relevant variance.
VARIANCES = {
    2: (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2),
    5: (1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05),
    10: (5e-3, 0.01, 0.02, 0.05, 0.1),
    50: (0.02, 0.05, 0.1, 0.2, 0.5),
}
_POINTS, _INSTANCES = 1000, 100


class Task(NamedTuple):
    d: int
    k: int
    variance: float
    number: int
    effort: float
    """The processor seconds after which a proof of optimality is given up."""


class Outcome(NamedTuple):
    d: int
    k: int
    variance: float
    number: int
    effort: float
    true_cost: float
    lp: float
    lower: float
    upper: float
    proved: bool
    true_beta_low: float
    true_beta_high: float
    best_beta_low: float
    best_beta_high: float


def mixture(task: Task) -> tuple[Floats, Ints]:
    rng = np.random.default_rng([task.d, task.k, round(task.variance * 1e9), task.number])
    classes = np.arange(_POINTS) % task.k
    means = rng.random((task.k, task.d))
    return means[classes] + rng.normal(0, task.variance**0.5, (_POINTS, task.d)), classes


def measure(task: Task) -> Outcome:
    points, classes = mixture(task)
    lp = certify.relaxation(points, task.k, **PROBLEM).lower_bound
    budget = _Budget(time.thread_time() + task.effort)
    solved = certify.solve(points, task.k, gap=0, progress=budget, **PROBLEM)
    if solved.status == "interrupted" and not budget.is_spent:
        raise KeyboardInterrupt  # The user's own, which solve caught.
    truth = true_clustering(points, classes, solved)
    betas = [end for beta in map(certify.beta, (truth, solved)) for end in (beta.low, beta.high)]
    lower, upper = max(lp, solved.lower_bound), min(solved.upper_bound, truth.upper_bound)
    return Outcome(*task, truth.upper_bound, lp, lower, upper, solved.status == "optimal", *betas)


@dataclass
class _Budget:
    """Stops a solve by processor time, so that a busy machine proves as much as an idle one."""

    end: float
    is_spent: bool = False

    def __call__(self, _: object) -> None:
        if time.thread_time() > self.end:
            self.is_spent = True
            raise KeyboardInterrupt


def outcomes(tasks: list[Task], log: Path, executor: Any = None) -> list[Outcome]:
    """Solves what the log lacks, and what it left unproved with less effort."""
    # A run that was killed may have left half a line.
    lines = log.read_text().splitlines() if log.exists() else []
    known = {row[:4]: row for row in (Outcome(*json.loads(line)) for line in lines if line.endswith("]"))}
    settled = {key: np.inf if row.proved else row.effort for key, row in known.items()}
    todo = [task for task in tasks if settled.get(task[:4], -1) < task.effort]
    with log.open("a", buffering=1) as file:
        for done, outcome in enumerate(spread(measure, todo, executor), 1):
            known[outcome[:4]] = outcome
            file.write("\n" + json.dumps(outcome))
            if done % 100 == 0:
                print(f"{done:,} of {len(todo):,} instances", file=sys.stderr)
    return [known[task[:4]] for task in tasks]


def from_command_line(description: str | None) -> tuple[list[Outcome], Path]:
    """The outcomes that the options ask for, and the folder for what is made of them."""
    from certify.cli.scheduler import connected

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="one instance a setting, into results/quick/")
    parser.add_argument("--effort", type=float, default=0.15, help="processor seconds for each proof")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler whose workers solve instances")
    options = parser.parse_args()
    folder = RESULTS / "quick" if options.quick else RESULTS
    folder.mkdir(parents=True, exist_ok=True)
    with connected(options.scheduler) as executor:
        wanted = all_tasks(1 if options.quick else _INSTANCES, options.effort)
        return outcomes(wanted, folder / "instances.log", executor), folder


def all_tasks(instances: int, effort: float) -> list[Task]:
    settings = [(d, k, variance) for d in VARIANCES for k in KS for variance in VARIANCES[d]]
    return [Task(*setting, number, effort) for number in range(instances) for setting in settings]
