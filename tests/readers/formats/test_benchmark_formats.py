"""TSPLIB and OR-Library files give the distances that their publications define."""

import numpy as np
import pytest

import certify
from certify.readers import read_instance
from certify.solver.presolve import unit_costs

SYMMETRIC = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "file").write_text(text)
        return tmp_path / "file"

    return saved


def coordinates(kind):
    return f"DIMENSION : 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 0 0\n2 10.30 4\n"


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_explicit_layouts(saved, layout, numbers):
    text = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n"
    assert np.array_equal(read_instance(saved(f"{text}{numbers}\nEOF")).matrix, SYMMETRIC)
    with pytest.raises(certify.InputError, match="4 nodes need"):
        read_instance(saved(text + numbers.partition(" ")[2]))


@pytest.mark.parametrize(
    ("kind", "keywords", "metric"),
    [
        ("EUC_2D", {}, "euclidean-round"),
        ("EUC_2D", {"objective": "kmeans"}, "euclidean"),
        ("EUC_2D", {"objective": "kmeans", "centers": "data"}, "euclidean-round"),
        ("EUC_2D", {"metric": "euclidean-floor"}, "euclidean-floor"),
        ("CEIL_2D", {}, "euclidean-ceil"),
        ("ATT", {}, "att"),
        ("GEO", {}, "precomputed"),
        ("GEO", {"centers": "anywhere", "metric": "euclidean"}, "euclidean"),
    ],
)
def test_the_declared_distance_is_the_default(saved, kind, keywords, metric):
    assert read_instance(saved(coordinates(kind)), **keywords).metric == metric


def test_geographical_coordinates_are_degrees_and_minutes(saved):
    assert read_instance(saved(coordinates("GEO")), metric="haversine").points[1] == pytest.approx([10.5, 4])


@pytest.mark.parametrize(("name", "length"), [("gr666", 423710), ("att532", 309636)])
def test_tours_in_file_order_have_the_lengths_that_tsplib_gives_as_checks(data_dir, name, length):
    instance = read_instance(data_dir / "tsplib" / f"{name}.tsp")
    nodes = np.arange(instance.n_clients)
    assert unit_costs(instance, nodes).dense(nodes)[nodes, np.roll(nodes, 1)].sum() == length


def test_or_library_supplies_k_and_the_last_of_repeated_edges_counts(saved):
    instance = read_instance(saved(" 3 3 2 \r\n 1 2 5\r\n 2 3 300\r\n 2 1 7\r\n"))
    assert (instance.source.k, instance.matrix[0].tolist()) == (2, [0, 7, 307])


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("orlib", "3 2 1\n1 2 5\n2 3 1,5\n"),
        ("cpmp", "2 1\n0 0 9 1\n1 1 9 1,5\n"),
        ("uflp", "1 1\n9 4\n1 1,5\n"),
        ("tsplib", "DIMENSION: 1\nNODE_COORD_SECTION\n1 0 1,5\n"),
    ],
)
def test_a_word_that_is_no_number_is_named_with_its_line(saved, form, text):
    with pytest.raises(certify.InputError, match="line 3: '1,5' is not a number"):
        read_instance(saved(text), format=form)


def test_a_cut_or_library_file_does_not_pass_for_points(saved):
    with pytest.raises(certify.InputError, match="40 edges, but 12 follow"):
        read_instance(saved("20 40 2\n" + "1 2 5\n" * 12))
    with pytest.raises(certify.InputError, match="the limit is"):
        read_instance(saved("900000000 1 2\n1 2 5\n"))


@pytest.mark.thorough
def test_every_public_file_is_read(data_dir):
    shapes = {
        "uci/abalone.data": (4177, 8),
        "uci/bezdekIris.data": (150, 4),
        "uci/ecoli.data": (336, 7),
        "uci/glass.data": (214, 10),
        "uci/letter-recognition.data": (20000, 16),
        "uci/pendigits.tra": (7494, 16),
        "uci/ruspini.txt": (75, 2),
        "uci/segmentation.test": (2100, 19),
        "uci/shuttle.tst": (14500, 9),
        "mssc/wine.txt": (178, 13),
        "sipu/birch1.data.gz": (100000, 2),
        "tsplib/usa13509.tsp": (13509, 2),
        "tsplib/si175.tsp": (175, None),
        "orlib/pmed40.txt": (900, None),
    }
    for folder in ("mssc", "orlib", "sipu", "tsplib", "uci"):
        for path in (data_dir / folder).iterdir():
            instance = read_instance(path)
            shape = instance.n_clients, instance.dimensions
            assert shapes.pop(f"{folder}/{path.name}", shape) == shape
    assert not shapes
