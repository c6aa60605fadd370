"""One table, saved in the many ways that people save it, gives the same numbers or a clear message."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

from certify import InputError
from certify.readers import read_instance

pytestmark = pytest.mark.quick

POINTS = np.array([[1.5, 2000.25], [3.25, -4.5], [5, 6], [-0.125, 8.5], [12, 0.75], [7.5, 1]])
NAMES = ["Zürich", "St. Gallen", "Köln", "Route 66", "a", "b"]
FRAME = pd.DataFrame({"name": NAMES, "x": POINTS[:, 0], "y": POINTS[:, 1]})
CSV = FRAME.to_csv(index=False)
BODY = CSV.partition("\n")[2]
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")
BARE = FRAME[["x", "y"]]


@pytest.fixture
def read(tmp_path):
    def read(content, **keywords):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_instance(path, **keywords)

    return read


WAYS = {
    "plain": CSV,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": GERMAN,
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "spaces and decimal commas": BARE.to_csv(index=False, header=False, sep=" ", decimal=","),
    "thousands points": GERMAN.replace("2000", "2.000"),
    "thousands spaces": GERMAN.replace("2000", "2\xa0000"),
    "thousands commas": CSV.replace("2000.25", '"2,000.25"'),
    "money and percent": CSV.replace("2000.25", "$2000.25").replace("0.75", "75%").replace("-4.5", "(4.5)"),
    "typographic minus": CSV.replace("-", "−"),
    "utf-8 with a mark": CSV.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "gzip": gzip.compress(CSV.encode()),
    "title": "Stores\n\n" + CSV,
    "padded title": "Stores 2024,,\nExported:,2024,\n,,\n" + CSV + ",,\n,,\n",
    "title with commas": "Stores, north, east, west\n" + CSV,
    "title without header": "Stores\n" + BODY,
    "group titles": "Shop,Place,\n" + CSV,
    "markdown": CSV.replace(",", " | ").replace("y\n", "y\n--- | ---: | ---:\n"),
    "separator line": "sep=;\n" + GERMAN,
    "comments": "# made by, a, tool\n" + CSV.replace("\na,", "\n# checked\na,"),
    "blank rows": CSV.replace("\n", "\n\n"),
    "units": CSV.replace("y\n", "y\n,(km),kg\n"),
    "totals": CSV + f"Total,{POINTS[:, 0].sum()},{POINTS[:, 1].sum()}\n",
    "footnote": CSV + "\nSource: survey\n",
    "two files joined": CSV.replace("\na,", "\nname,x,y\na,"),
    "no header": BODY,
    "trailing separator": CSV.replace("\n", ",\n"),
    "spaces after commas": CSV.replace(",", ", "),
    "pandas index": FRAME.to_csv(),
    "shuffled index": FRAME.set_axis([9, 2, 40, 7, 1, 3]).to_csv(),
    "index without header": FRAME.to_csv(header=False),
    "index saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "numbers as titles": pd.DataFrame(POINTS).to_csv(),
    "years as titles": CSV.replace("x,y", "2019,2020"),
    "identifiers": FRAME.assign(store_id=[17, 4, 4, 90, 33, 8], label=[0, 1, 0, 1, 2, 2]).to_csv(index=False),
    "aligned": FRAME.to_string(index=False, col_space=12),
    "aligned with index": BARE.to_string(),
    "R": FRAME.to_csv(sep=" ", quoting=2, index_label=False),
    "savetxt": "# x y\n" + "".join(f"{x:.18e} {y:.18e}\n" for x, y in POINTS),
    "counts first": "6 2\n" + BARE.to_csv(index=False, header=False, sep=" "),
    "runs of tabs": BARE.to_csv(index=False, header=False, sep="\t").replace("\t6", "\t\t6"),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_saving_gives_the_same_points(read, way):
    assert read(WAYS[way]).points.tolist() == POINTS.tolist()


@pytest.mark.parametrize("way", ["plain", "windows", "utf-16", "pandas index", "aligned", "no header"])
def test_names_survive(read, way):
    assert list(read(WAYS[way]).source.client_names) == NAMES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("3.25", "3.2x5"), "line 3, column 'x': '3.2x5' is not a number"),
        (CSV.replace("3.25", ""), "line 3, column 'x': the value is missing"),
        (CSV.replace("3.25", "NaN"), "line 3, column 'x'.*NaN"),
        (CSV.replace("3.25", "inf"), "line 3, column 'x'.*infinite"),
        ("\n\n" + CSV.replace("3.25", "#N/A"), "line 5, column 'x'"),
        (BODY.replace("1.5", "oops"), "line 1, column '2'"),
        ("NA,NA\n1,2\n3,4\n", "line 1"),
        ("#N/A,#REF!\n1,2\n3,4\n", "line 1"),
        ("x,y\n1,2\n#N/A,#N/A\n3,4\n", "line 3"),
        ("x,y\nabc,def\n1,2\n3,4\n", "line 2"),
        (CSV.replace(",-4.5", ""), "line 3, column 'y': the value is missing"),
        (CSV.replace("-4.5", "-4,5"), "line 3: the row has 4 cells"),
        (CSV.replace("Köln", '"Köln'), "line 4: a quote"),
        (CSV + "Total,1,2\n", "line 8.*summary"),
        ("a;b\n1.234;5\n2.500;6\n", "decimal mark or a thousands"),
        ('a,b\n"1,234",5\n"2,500",6\n', "decimal mark or a thousands"),
        ("length\n1,5\n2,25\n", "decimal marks"),
        ("a,b\n12 kg,1\n13 kg,2\n", "with a unit"),
        ("0,1,2\n" + "5,7,9\n6,3,8\n" * 6, "titles or data"),
        ("1,5\n2,7\n3,1\n4,9\n5,2\n", "number the rows or be a coordinate"),
        ("sample,400,410,420\na,1.5,2.5,1.5\nb,0.5,0.5,3.5\n", "titles or data"),
        ("5 3\n1 2 3\n4 5 6\n", "announces 5 rows"),
        (",a,b,c,d\na,0,1,2,3\nb,1,0,2,3\nc,2,2,0,1\nd,3,3,1,0\n", "precomputed"),
        ("", "empty"),
        ("x,y\n", "no column"),
        (gzip.compress(CSV.encode())[:-9], "cut short"),
        (bytes(range(4)) * 99, "isn't text"),
    ],
)
def test_faults_and_ambiguities_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_ambiguities(read):
    assert read("a;b\n1.234;5\n2.500;6\n", decimal=",").points[:, 0].tolist() == [1234, 2500]
    assert read("a;b\n1.234;5\n2.500;6\n", decimal=".").points[:, 0].tolist() == [1.234, 2.5]
    assert read("a;b\n1.234;5,5\n2.500;6\n").points[:, 0].tolist() == [1234, 2500]
    assert read("length\n1,5\n2,25\n", decimal=",").points.tolist() == [[1.5], [2.25]]
    numbered = "0,1,2\n" + "0,1,2\n6,3,8\n" * 6
    assert [read(numbered, header=header).n_clients for header in (True, False)] == [12, 13]


@pytest.mark.parametrize("columns", [["y", "x"], "Y, X", "3,2", [2, 1], ["3", "x"]])
def test_columns_go_by_title_or_number(read, columns):
    instance = read(CSV, columns=columns)
    assert instance.source.columns == ("y", "x")
    assert instance.points.tolist() == POINTS[:, ::-1].tolist()


def test_a_column_of_weights_is_not_clustered(read):
    instance = read(FRAME.assign(people=[1, 0, 2, 2, 9, 4]).to_csv(), weights="people")
    assert (instance.source.columns, instance.weights.tolist()) == (("x", "y"), [1, 0, 2, 2, 9, 4])
    with pytest.raises(InputError, match="line 3, column 'y': the weight is negative"):
        read(CSV, weights="y")
    with pytest.raises(InputError, match="Did you mean 'name'"):
        read(CSV, ignore="nmae")


def test_what_is_left_out_is_noted(read):
    (note,) = read(WAYS["identifiers"]).source.notes
    assert note == "Not clustered: name (text), store_id (identifiers), label (class labels)."


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"sep": " "}])
def test_large_files_are_read_like_small_ones(read, options):
    """Every digit, line number and cell is kept."""
    points = np.random.default_rng(0).normal(size=(9000, 2))
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(zip=[f"{n:05}" for n in range(9000)])
    lines = ["A title", "", *frame.to_csv(index=False, **options).splitlines()]
    lines.insert(5000, "")
    instance = read("\n".join(lines))
    assert np.array_equal(instance.points, points)
    assert [column[-1] for column in instance.source.table.written(range(3))] == lines[-1].split(
        options.get("sep", ",")
    )
    assert np.array_equal(read("\n".join([*lines, "", "The end"])).points, points)
    for typo, cause in (("x", "not a number"), ("e999", "infinite")):
        damaged = options.get("sep", ",").join([f"1{typo}", "2", "00001"])
        with pytest.raises(InputError, match=f"line 7001, column 'x'.*{cause}"):
            read("\n".join([*lines[:7000], damaged, *lines[7000:]]))


def test_typed_files_and_frames_give_the_same_points(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    pl.DataFrame(FRAME.to_dict("list")).write_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", POINTS)
    frames = [FRAME, FRAME.convert_dtypes(), FRAME.astype(object), pl.DataFrame(FRAME.to_dict("list"))]
    extras = FRAME.assign(day=pd.Timestamp("2020-01-01"), kind=pd.Categorical([1, 2, 1, 2, 1, 1]))
    for data in [*tmp_path.iterdir(), *frames, extras, FRAME.to_records(index=False)]:
        assert read_instance(data).points.tolist() == POINTS.tolist()
    assert list(read_instance(FRAME.set_index("name")).source.client_names) == NAMES
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:150])
        with pytest.raises(InputError, match="cut short"):
            read_instance(path)


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        FRAME[:2].to_excel(writer, sheet_name="old")
        FRAME.to_excel(writer, sheet_name="new")
    with pytest.raises(InputError, match="'old', 'new'"):
        read_instance(tmp_path / "a.xlsx")
    assert read_instance(tmp_path / "a.xlsx", sheet="new").n_clients == 6


@pytest.mark.parametrize("bad", [np.nan, None, "seven"])
def test_one_bad_cell_in_a_frame_is_an_error(bad):
    with pytest.raises(InputError, match="row 1, column 'x'"):
        read_instance(FRAME.assign(x=[1.5, bad, 2, 3, 4, 5]))


def test_standardizing_treats_candidates_like_the_points():
    points = np.column_stack([POINTS + 1e9, np.full(6, 0.1)])
    instance = read_instance(points, standardize=True, candidates=points[:2])
    assert np.allclose(instance.points[:, :2], (POINTS - POINTS.mean(axis=0)) / POINTS.std(axis=0))
    assert not instance.points[:, 2].any()
    assert np.array_equal(instance.candidates, instance.points[:2])
