"""A table is the same problem in every container and at every size, and no container exhausts the machine."""

import gzip
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import certify
from certify import InputError
from certify.readers import read_instance


@pytest.mark.parametrize("seed", range(12))
def test_every_form_of_a_table_gives_the_same_problem(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(8, 20), rng.integers(2, 5)
    points = (rng.normal(size=(n, d)) * 10.0 ** rng.integers(0, 4, d)).round(rng.integers(1, 4))
    points[gap := rng.integers(n), 1] = np.nan
    names = [f"{rng.choice(['Köln', 'a, b', 'No. #', 'x;y'])} {row}" for row in range(n)]
    frame = pd.DataFrame(points, columns=list("abcd")[:d]).assign(place=names, FID=rng.permutation(900)[:n])
    frame = frame[[*rng.permutation(["place", "FID"]), *"abcd"[:d]]]
    style = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}][seed % 3]
    text = frame.to_csv(index=False, **style)
    (tmp_path / "small.csv").write_text(text, "utf-8")
    (tmp_path / "large.csv").write_text(text + "\n" * 300_000, "utf-8")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    keywords = {"missing": "drop", "name": "place"}
    forms = [*tmp_path.iterdir(), frame, pl.from_pandas(frame)]
    instances = [read_instance(form, **keywords) for form in forms]
    instances.append(certify.CertifiedClustering(1, **keywords).fit(frame).certificate_.instance)
    for instance in instances:
        assert np.array_equal(np.delete(instance.points, gap, 0), np.delete(points, gap, 0))
        assert (instance.dropped.tolist(), list(instance.source.client_names)) == ([gap], names)


@pytest.mark.parametrize("n", [3, 40_000])
def test_size_changes_no_meaning(n, tmp_path):
    (path := tmp_path / "a.csv").write_text("sales;x\n" + "950;2,5\n" * n + "1.234;3,5\n")
    assert read_instance(path).points[-1].tolist() == [1234, 3.5]
    path.write_text("n,x,y\n" + "p,1.5,2\n" * n + '"a,1,2\nb,3,4\nc",5,6\n')
    with pytest.raises(InputError, match=f"line {n + 2}: a quote"):
        read_instance(path)


def test_parquet_keeps_the_index_and_categories_of_pandas(tmp_path):
    frame = pd.DataFrame(
        {"x": [0.5, 2, 4], "kind": pd.Categorical([5, 9, 5])}, pd.Index([70, 3, 41], name="shop")
    )
    frame.to_parquet(tmp_path / "a.parquet")
    source = read_instance(tmp_path / "a.parquet").source
    assert (source.columns, list(source.client_names)) == (("x",), [70, 3, 41])


def workbook(path, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    hidden = book.create_sheet("lookup")
    hidden.append([100.5, 7])
    hidden.sheet_state = "hidden"
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"A3": "#REF!", "B3": "#N/A"}, "line 3, column 'x': '#REF!'"),
        ({"A3": "=A2", "B3": "=B2"}, "cell A3: the formula"),
        ({"XFD1048576": 1}, "reaches to XFD1048576"),
    ],
)
def test_faulty_cells_of_a_workbook_are_named(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read_instance(workbook(tmp_path / "a.xlsx", [["x", "y"], [1, 2], [3, 4], [5, 7]], **cells))


def test_titles_merged_over_two_rows_name_every_column(tmp_path):
    rows = [["age", "home", None], [None, "x", "y"], [1.5, 2, 3], [4, 5, 7]]
    assert read_instance(workbook(tmp_path / "a.xlsx", rows)).source.columns == ("age", "x", "y")


def test_vast_input_is_refused_unread(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"1,2\n" * 2**22) * 192)
    with pytest.raises(InputError, match="unpacks to over 200 times"):
        read_instance(tmp_path / "a.gz")
    with pytest.raises(InputError, match="1,000,000,000 × 1"):
        read_instance(range(10**9))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_spawn(tmp_path):
    (path := tmp_path / "a.csv").write_text("x\n1\n2.5\n")
    read_instance(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert "spawn" in str(pool.submit(read_instance, path).exception(60))
