import numpy as np
import pytest

import certify
from reports.paper import instances, integrality, mixtures, table1
from reports.paper.common import PROBLEM, true_clustering


def test_table1_reproduces_iris(data_dir):
    points, classes = next(each[1:] for each in table1.datasets() if each[0] == "iris")
    column = table1.column(points, classes)
    assert column["true classes"] == "96.10001"
    assert column["correct, optimum"] == "90%"
    assert column["β of the true classes, over their own cost"] == "0.2185"


def test_the_true_clustering_has_the_best_medoids():
    rng = np.random.default_rng(0)
    points, classes = rng.random((30, 2)), rng.permutation(30) % 4
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    expected = sum(squares[np.ix_(classes == c, classes == c)].sum(axis=0).min() for c in range(4))
    truth = true_clustering(points, classes, certify.solve(points, 4, **PROBLEM))
    assert truth.upper_bound == pytest.approx(expected)
    assert table1.share_correct(truth.labels, classes) == 1


def test_a_run_resumes_after_a_torn_line(tmp_path, monkeypatch):
    tasks, log = [instances.Task(2, 5, 1e-4, number, 60.0) for number in range(3)], tmp_path / "log"
    first = instances.outcomes(tasks, log)
    log.write_text(log.read_text()[:-20])
    solved, measure = [], instances.measure
    monkeypatch.setattr(instances, "measure", lambda task: solved.append(task) or measure(task))
    assert instances.outcomes(tasks, log) == instances.outcomes(tasks, log) == first
    assert solved == tasks[2:]


def test_an_unproved_instance_yields_intervals():
    run = instances.measure(instances.Task(10, 50, 0.1, 0, 0.0))
    assert not run.proved
    assert run.lp <= run.lower < run.upper
    assert integrality.gap(run)[0] < integrality.gap(run)[1]
    assert mixtures.relevance([run._replace(true_cost=105, lower=99, upper=101)]) == "undecided"
