import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

import certify
from certify.reporting.plots.pairing import full_name
from certify.reporting.plots.scatter import cluster_colours
from certify.reporting.plots.view import view_of
from tests.reporting.cases import IRIS, blobs, result

pytestmark = pytest.mark.quick

PLOTS = {
    "iris": ["bounds", "gap", "clusters", "map", "profiles"],
    "audit": ["given", "better"],
    "sweep": ["sweep", "orss"],
    "analysis of an audit": ["core", "core_shares", "beta", "resilience", "separation", "pairing", "swaps"],
}


@pytest.mark.parametrize(("case", "name"), [(case, name) for case, names in PLOTS.items() for name in names])
def test_a_plot_draws_on_the_axes_given_and_no_others(case, name):
    plot, figure = getattr(certify, f"plot_{name}"), Figure()
    ax, other = figure.subplots(2)
    assert plot(result(case), ax=ax) is ax
    assert ax.has_data()
    assert not other.has_data()
    assert figure.axes == [ax, other]
    with pytest.raises(certify.InputError, match="this plot takes"):
        plot(IRIS)


def test_the_projection_is_the_principal_one_and_says_so():
    view = view_of(result("iris").clustering)
    left, values, _ = np.linalg.svd(IRIS - IRIS.mean(axis=0), full_matrices=False)
    assert np.abs(view.clients) == pytest.approx(np.abs(left * values)[:, :2], abs=1e-6)
    assert view.labels[0] == "principal component 1 (92% of the variance)"


def test_a_matrix_of_plane_distances_is_drawn_as_that_plane():
    drawn = view_of(result("matrix").clustering).clients
    assert np.corrcoef(pdist(drawn), pdist(blobs(60)))[0, 1] > 0.95


def test_longitude_runs_across_and_doesnt_break_at_the_date_line():
    found = certify.solve([[-17, 179], [-18, -179], [-16, 178]], 1, metric="haversine")
    assert view_of(found.clustering).clients.tolist() == [[179, -17], [181, -18], [178, -16]]


def test_neighbouring_clusters_differ_in_colour():
    centres = np.random.default_rng(0).permutation(np.argwhere(np.ones((12, 12)))).astype(float)
    same = pdist(cluster_colours(centres)[:-1]) == 0
    assert same[pdist(centres) == 1].mean() < 0.02


def test_an_audit_marks_exactly_the_points_that_move():
    found = result("audit")
    marked = certify.plot_better(found).collections[1].get_offsets()
    assert sorted(marked.tolist()) == sorted(view_of(found.better).clients[found.moved].tolist())


def test_the_sweep_and_the_curve_show_the_results_numbers():
    sweep, beta = result("sweep"), result("analysis").beta
    upper, lower = (line.get_ydata().tolist() for line in certify.plot_sweep(sweep).lines[:2])
    assert list(zip(lower, upper, strict=True)) == [row.certificate.optimum for row in sweep]
    assert certify.plot_beta(beta).lines[0].get_ydata()[:-1].tolist() == beta.curve[1].tolist()


def test_the_pairing_names_free_centres_as_its_statement_does():
    audited = certify.audit([0.0, 1, 2.5, 10, 11, 12.5], [0, 0, 1, 1, 1, 1], objective="kmeans")
    analysis = certify.analyze(audited)
    assert [full_name(analysis, index) for index in (1, 2)] == ["reference 1", "local 0"]
    assert "local centre 1" in analysis.pairing.statement
