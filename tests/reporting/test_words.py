"""The summary, the JSON object, and how results print."""

import json
from dataclasses import replace

import numpy as np
import pytest

import certify
from certify.reporting.clusters import client_costs
from certify.reporting.records import as_json
from certify.reporting.text import summary
from certify.results.sweep import elbow
from certify.text.sections import as_html
from tests.reporting.cases import CASES, IRIS, NAMES, result


def flat(text):
    return " ".join(text.split())


def refuse(constant):
    raise AssertionError(f"{constant} is no JSON")


@pytest.mark.parametrize("case", CASES)
def test_every_result_prints_as_words_and_as_strict_json(case):
    found = result(case)
    assert {"n", "d", "objective", "seconds"} <= json.loads(as_json(found), parse_constant=refuse).keys()
    assert all(paragraph in summary(found) for paragraph in str(found).split("\n\n"))
    assert len(repr(found)) < 2000
    for text in (summary(found), repr(found), as_html(found.sections())):
        assert not {"nan", "None"} & set(text.replace("<", " ").replace(">", " ").split())
        assert "array(" not in text
        assert "np." not in text


def test_the_summary_of_iris():
    text = flat(summary(result("iris")))
    assert "No clustering with 3 centres among the points costs less than 83.90999." in text
    for phrase in ("costs 83.91001", "150 rows, 4 columns", "the LP relaxation", "for the proved optimum"):
        assert phrase in text


def test_the_json_of_iris():
    record = json.loads(as_json(result("iris")))
    assert [record[name] for name in ("n", "d", "k", "objective", "status")] == [
        150,
        4,
        3,
        "kmeans",
        "optimal",
    ]
    assert record["center_indices"] == [7, 78, 120]
    assert record["lower_bound"] <= 83.91 <= record["upper_bound"]
    assert record["beta"] == pytest.approx(0.388, abs=1e-3)
    assert record["beta_describes_optimum"]


def test_what_is_infinite_or_vacuous_is_null():
    assert json.loads(as_json(result("none found")))["upper_bound"] is None
    assert json.loads(as_json(result("one centre")))["beta"] is None


@pytest.mark.parametrize(
    ("lower", "title"),
    [(80.0, "No clustering is more than 4.7% cheaper"), (0.0, "How good this clustering is remains unknown")],
)
def test_a_stopped_run_claims_no_optimum(lower, title):
    stopped = replace(result("iris"), lower_bound=lower, status=certify.Status.TIME_LIMIT)
    text = flat(summary(stopped))
    assert text.startswith(title)
    assert "the time limit cut the work short" in text
    assert "which is not proved optimal" in text
    assert not json.loads(as_json(stopped))["beta_describes_optimum"]


def test_an_audit_states_the_saving_and_the_excess():
    found = result("audit")
    assert str(found).startswith("A clustering 12% cheaper than yours exists")
    assert f"moves {len(found.moved)} points" in summary(found)
    record = json.loads(as_json(found))
    assert record["excess"]["low"] == pytest.approx(found.upper_bound - 83.91)
    assert record["better"]["center_indices"] == [7, 78, 120]
    assert str(result("audit of the best")).startswith("Your clustering is proved optimal")


def test_an_elbow_is_named_only_where_it_is_proved():
    sweep = result("sweep")
    assert json.loads(as_json(sweep))["elbow"] == 9
    vague = tuple(replace(row, orss=replace(row.orss, low=0.3)) for row in sweep)
    assert elbow(replace(sweep, rows=vague)) is None
    assert elbow(certify.sweep(np.arange(60.0)[:, None], range(2, 6))) is None


def test_names_stay_text_in_a_notebook_and_a_terminal():
    found = result("names")
    assert "&lt;b&gt;x&lt;/b&gt;" in found._repr_html_()
    assert "<b>x" not in found._repr_html_()
    assert NAMES[0] in summary(found)
    source = replace(found.instance.source, columns=("a\x1b[2Jb", "c\nd"))
    assert "a [2Jb, c d" in str(replace(found, instance=replace(found.instance, source=source)))


def test_the_other_results_print_briefly():
    assert repr(result("cost 0").clustering) == "Clustering(k=2, cost=0.0)"
    assert "row 7, row 78, row 120" in str(result("iris").clustering)
    assert "opens 3 candidates fully" in flat(str(certify.relaxation(IRIS, 3, objective="kmeans")))


@pytest.mark.parametrize("case", ["iris", "free", "sparse", "globe"])
def test_the_clients_costs_add_up_to_the_whole(case):
    assert client_costs(result(case).clustering).sum() == pytest.approx(result(case).upper_bound)
