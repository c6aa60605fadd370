import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import certify
from certify.reporting.pages import document
from certify.reporting.pages.certificate import certificate_report
from certify.reporting.pages.page import pages
from certify.reporting.plots.style import styled
from certify.solver.postsolve import clustering_at
from tests.reporting.cases import CASES, COLUMNS, NAMES, blobs, result
from tests.waiting import PATIENCE

pytestmark = pytest.mark.quick

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def svg_text(found, folder, **keywords):
    certify.report(found, folder / "report.svg", **{"stability_time": 0} | keywords)
    texts = ElementTree.parse(folder / "report.svg").iter("{http://www.w3.org/2000/svg}text")
    return " ".join("".join(text.itertext()) for text in texts)


PHRASES = {
    "iris": [
        "proved optimal",
        "83.90999",
        "83.91001",
        "projected",
        "row 120",
        "certify.verify(",
        "as in noise",
    ],
    "audit": ["cheaper than yours exists", "83.91001", "that move"],
    "today's sites": ["Your sites against the best plan", "$km$", "closed", "with every site named"],
    "globe": ["mean distance", " km", "fixed site"],
    "sweep": ["elbow is at k = 9", "ORSS"],
    "analysis": ["Which points and clusters to trust", "Theorem 5.2", "Theorem 6.2", "δ"],
    "analysis of free centres": ["any change to the costs moves free centres"],
    "analysis of an audit": ["Γ and its pairs", "The test swaps"],
}


@pytest.mark.parametrize("case", [case for case in CASES if case != "many centres"])
@pytest.mark.thorough
def test_a_report_says_what_it_must_and_no_text_overlaps_or_leaves_the_page(case, tmp_path, monkeypatch):
    """Every piece of text that is drawn on a page of the PDF is measured."""
    drawn, draw = {}, Text.draw

    def measuring(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            page = text.get_figure(root=True)
            box = text.get_window_extent(renderer).padded(-0.8)
            assert page.bbox.padded(-15).count_contains(box.corners()) == 4, text
            drawn.setdefault(page, {})[text] = box

    found = result(case)
    monkeypatch.setattr(Text, "draw", measuring)
    certify.report(found, tmp_path / "report.pdf", stability_time=0)
    assert drawn
    for boxes in drawn.values():
        assert [text for text, box in boxes.items() if box.count_overlaps(list(boxes.values())) > 1] == []
    words = " ".join(text.get_text() for boxes in drawn.values() for text in boxes)
    assert [phrase for phrase in PHRASES.get(case, ()) if phrase not in words] == []
    assert b"/ToUnicode" in (tmp_path / "report.pdf").read_bytes()


def test_names_appear_as_typed_whatever_the_users_settings(tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        text = svg_text(result("names"), tmp_path).replace(" ", "")
        assert matplotlib.rcParams["text.usetex"]
    assert [name for name in (*NAMES, *COLUMNS) if name.replace(" ", "") not in text] == []


def first_page(found, verdict=None):
    with styled():
        page = next(pages(certificate_report(found, verdict, None)))
    return " ".join(text.get_text() for text in page.findobj(Text))


def test_the_first_page_has_one_figure_for_the_saving_and_no_method():
    text = first_page(result("audit"))
    answers = text[text.index("certify ·") : text.index("A cluster on the right")]
    assert set(re.findall(r"[\d.]+%", answers)) == {"12%"}
    assert "chose each group's best centre" in answers
    assert not re.search("[α-ω]|seconds|lower bound|relaxation", text)


def test_a_report_finds_out_whether_the_clustering_is_stable(tmp_path):
    noise = certify.solve(np.random.default_rng(0).normal(size=(200, 3)), 5, gap=0.01)
    assert "Unstable: a clustering that costs" in svg_text(noise, tmp_path, stability_time=60)


def test_a_map_names_every_site_inside_its_frame():
    found = result("many sites")
    ax = certify.plot_map(found, Figure((7, 9)).add_subplot())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts if text.get_visible()] == found.center_names
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(ax.bbox.count_contains(box.corners()) == 4 and box.count_overlaps(boxes) == 1 for box in boxes)
    assert len(ax.collections[0].get_segments()) == found.instance.n_clients


def test_a_notebook_shows_the_clusters_and_a_picture():
    cell = result("free")._repr_html_()
    assert "what sets it apart" in cell
    picture = Image.open(BytesIO(b64decode(re.search('base64,([^"]+)', cell)[1])))
    assert len(picture.getcolors(10**6)) > 100


def test_the_command_on_the_page_verifies_the_proof(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("my data.csv", blobs(30), delimiter=",")
    found = certify.solve("my data.csv", 3)
    certify.save(found, "a.proof")
    command = re.search("certify verify a.proof 'my data.csv'", svg_text(found, tmp_path, proof="a.proof"))
    assert command
    assert certify.verify("a.proof", "my data.csv").valid


def test_a_png_holds_every_page(tmp_path):
    certify.report(result("many centres"), tmp_path / "report.PNG", stability_time=0)
    pixels = np.asarray(Image.open(tmp_path / "report.PNG").convert("L"))
    assert pixels.shape[0] > 1.5 * pixels.shape[1]
    assert pixels[-60:].min() == 255 > pixels[-130:].min()


def test_many_points_make_a_small_file_that_keeps_an_outlier(tmp_path):
    points = np.vstack([blobs(300_000), [[90, 90]]])
    small = certify.solve(points[:50], 3)
    instance = replace(small.instance, rows=points, weights=np.ones(len(points)))
    found = replace(small, instance=instance, clustering=clustering_at(instance, small.center_indices))
    certify.report(found, tmp_path / "report.svg", stability_time=0)
    assert (tmp_path / "report.svg").stat().st_size < 1e6
    assert certify.plot_clusters(found).dataLim.x1 == 90


def test_the_same_result_gives_the_same_file(tmp_path):
    for name in ("a.pdf", "b.pdf"):
        certify.report(result("none found"), tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()


@pytest.mark.parametrize(
    ("case", "name", "message"),
    [
        ("iris", "r.docx", "must end in"),
        ("iris", "no/r.pdf", "can't be written"),
        (None, "r.pdf", "NoneType"),
    ],
)
def test_bad_requests_are_refused_and_leave_nothing(case, name, message, tmp_path):
    with pytest.raises(certify.InputError, match=message):
        certify.report(case and result(case), tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_report_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupted(blocks):
        yield Figure()
        raise KeyboardInterrupt

    (tmp_path / "r.pdf").write_text("old")
    monkeypatch.setattr(document, "pages", interrupted)
    with pytest.raises(KeyboardInterrupt):
        certify.report(result("iris"), tmp_path / "r.pdf", stability_time=0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_summaries_need_no_matplotlib_and_reports_no_pyplot():
    script = (
        "import sys, certify.reporting.text, certify.reporting.records, certify.reporting.pages.formats;"
        "assert 'matplotlib' not in sys.modules; import certify.reporting.pages.document;"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=PATIENCE)
