"""Bad input gets one InputError that names its place, and good input is copied as it is."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import certify
from certify.readers import read_instance

pytestmark = pytest.mark.quick

X = np.array([[0.0, 1], [2, 3], [4, 7], [9, 9]])
D = np.array([[0, 1, 4], [2, 0, 3], [5, np.inf, 0]])
MATRIX = {"metric": "precomputed"}


def having(array, value):
    changed = array.copy()
    changed[2, 1] = value
    return changed


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (having(X, np.nan), {}, "row 2, column 1: the value is missing"),
        (having(X, -np.inf), {}, "row 2, column 1: the coordinate is infinite"),
        (having(X, 1e200), {}, "row 2, column 1.*outside the limits"),
        (having(D, np.nan), MATRIX, "row 2, column 1: the value is missing"),
        (having(D, -1), MATRIX, "row 2, column 1: the distance is negative"),
        (sparse.csr_array(having(D, np.nan)), MATRIX, "row 2, column 1: the distance is nan"),
        (sparse.coo_array(([1, 2], ([0, 0], [1, 1]))), MATRIX, "row 0, column 1 is stored twice"),
        (sparse.csr_array(D), MATRIX, "same_points=True"),
        (sparse.eye_array(3), {}, "precomputed"),
        (np.array([[1, 2], [np.inf, np.inf]]), MATRIX, "no candidate can serve row 1"),
        (np.ones(3), MATRIX, "squareform"),
        (np.ma.masked_equal(X, 7), {}, "row 2, column 1 is masked"),
        (X + 1j, {}, "real numbers"),
        (having(X.astype(object), None), {}, "row 2, column 1: the value is missing"),
        ([[1, 2], [3, "4"]], {}, "row 1, column 1: '4' is not a number"),
        (np.array([[2**60 + 1], [2**60]]), {}, "more digits"),
        ([[1, 2], [3]], {}, "row 1 has 1 value,"),
        ([], {}, "empty"),
        (np.ones((3, 0)), {}, "empty"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (None, {}, "array of numbers"),
        ("no such file.csv", {}, "can't be read"),
        (np.broadcast_to(1.0, (30_000, 30_000)), MATRIX, "the limit is"),
        (X, {"weights": [1, -1, 1, 1]}, "weights, row 1: the weight is negative"),
        (X, {"weights": [1, 1]}, "each of the 4 rows"),
        (X, {"weights": [0, 0, 0, 0]}, "all zero"),
        (X, {"fixed": [True, False, False, False]}, "not a mask"),
        (X, {"fixed": np.array([0, 1, 0, 0])}, "not a mask"),
        (X, {"fixed": [4]}, "index 4 is out of the range"),
        (X, {"fixed": [-1]}, "index -1 is out of the range"),
        (X, {"fixed": [0.5]}, "whole numbers"),
        (X, {"fixed": [0, 1, 2]}, "count toward k"),
        (X, {"fixed": [0], "centers": "anywhere"}, "fixed"),
        (X, {"candidates": X, "centers": "anywhere"}, "candidates"),
        (X, {"metric": "manhattan", "centers": "anywhere"}, "manhattan"),
        (X, {"candidates": [0, 1]}, "rows of coordinates"),
        (D, {**MATRIX, "candidates": X}, "its columns are the candidates"),
        (X, {"metric": "Manhatten"}, "Did you mean 'manhattan'"),
        (X, {"objective": "kmedoids"}, "objective 'kmedoids' is unknown"),
        (X, {"weight": [1] * 4}, "Did you mean 'weights'"),
        (X - X[1], {"metric": "cosine"}, "row 1 is all zeros"),
        (X * 20, {"metric": "haversine"}, "row 3, column 0: the latitude"),
        (X * 1e12, {"metric": "euclidean-floor"}, r"2\^40"),
        (X, {"k": 0}, "at least 1"),
        (X, {"k": 5}, "only 4 points"),
        (X, {"k": 2.5}, "whole number"),
        (X, {"k": True}, "whole number"),
        (X, {"k": None}, "missing"),
        (X, {"gap": np.nan}, "gap"),
        (X, {"time_limit": -1}, "time_limit"),
        (X, {"seed": "a"}, "seed"),
    ],
)
def test_bad_input_is_named(data, keywords, message):
    with pytest.raises(certify.InputError, match=message):
        certify.solve(data, **{"k": 2, **keywords})


def test_option_values_ignore_case():
    instance = read_instance(X, objective="K-Means", metric="Euclidean_Floor", centers="DATA")
    assert (instance.objective, instance.metric, instance.centers) == ("kmeans", "euclidean-floor", "data")


@pytest.mark.parametrize(
    ("keywords", "centers"),
    [({}, "anywhere"), ({"fixed": []}, "anywhere"), ({"fixed": [1]}, "data"), ({"candidates": X}, "data")],
)
def test_k_means_has_free_centres_unless_something_restricts_them(keywords, centers):
    assert read_instance(X, objective="kmeans", **keywords).centers == centers


def test_the_instance_owns_its_arrays():
    given = np.asfortranarray(X)
    given.flags.writeable = False
    instance = read_instance(given, weights=given[:, 1], candidates=X)
    for array in (instance.points, instance.weights, instance.candidates):
        assert array.flags.c_contiguous
        assert array.flags.writeable
        assert not np.shares_memory(array, given)
        assert not np.shares_memory(array, X)


def test_one_axis_means_points_on_a_line():
    assert certify.solve([1, 2, 10, 11, 13], 2).upper_bound == pytest.approx(4)


def test_a_stored_zero_is_a_distance_and_inf_is_absent():
    matrix = sparse.coo_array(([0, np.inf, 2], ([0, 0, 1], [1, 0, 0])))
    assert read_instance(matrix, **MATRIX).matrix.data.tolist() == [0, 2]
    assert read_instance(sparse.csr_array(D), **MATRIX, same_points=True).matrix.nnz == 8
    assert read_instance(sparse.csr_array(D), **MATRIX, same_points=False).matrix.nnz == 5


def test_plain_arrays_load_no_table_library():
    code = (
        "import sys; from certify.readers import read_instance;"
        "read_instance([[1, 2]], weights=[1], fixed=[0]);"
        "assert not {'polars', 'pandas', 'scipy', 'numba', 'bs4'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
