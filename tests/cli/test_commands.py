"""The commands, as a user at a shell sees them."""

import csv
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import certify
from tests.cli.cases import COMMAND, TABLE
from tests.waiting import PATIENCE

pytestmark = pytest.mark.quick


def rows_of(path, **options):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **options))


def test_solve_prints_one_json_object_and_its_proof_verifies(run):
    record = json.loads(run("solve a.csv -k 2 --json --save p --gap 0 --time-limit none").out)
    assert (record["n"], record["d"], record["center_indices"], record["status"]) == (6, 2, [1, 4], "optimal")
    assert record["upper_bound"] == pytest.approx(6)
    assert json.loads(run("verify p a.csv --json").out)["lower_bound"] >= record["lower_bound"]
    Path("a.csv").write_text(TABLE.replace("9,3", "9,4"))
    assert "other data" in run("verify p a.csv", status=1).out


def test_the_summary_says_what_was_used(run):
    summary = run("solve a.csv -k 2 --fixed c").out
    for words in ("6 rows", "x, y", "kind (text)", "c (fixed)"):
        assert words in summary


def test_output_keeps_the_rows_and_keeps_text_from_running(run):
    Path("a.csv").write_text("=name;zip;x;cost\n=1+1;00501;-1,5;a\n@Zürich;00544;2,50;+b\n", encoding="utf-8")
    run("solve a.csv -k 1 --fixed =1+1 --output b.csv")
    header, first, second = rows_of("b.csv", delimiter=";")
    assert header == [
        "'=name",
        "zip",
        "x",
        "cost",
        "cluster",
        "center",
        "cost.2",
        "distance",
        "runner_up",
        "margin",
    ]
    assert first[:6] == ["'=1+1", "00501", "-1,5", "a", "0", "'=1+1"]
    assert second[:4] == ["'@Zürich", "00544", "2,50", "'+b"]
    assert second[-4] == "4,0"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve a.csv", "k, the number of centres"),
        ("solve a.csv -k two", "'two'"),
        ("solve a.csv -k 2 --time-limit soon", "--time-limit"),
        ("solve b.csv -k 2", "b.csv can't be read"),
        ("solve . -k 2", "can't be read"),
        ("solve a.csv -k 2 --metric cosin", "Did you mean 'cosine'"),
        ("solve a.csv -k 2 --columns x,kind", "line 2, column 'kind'"),
        ("solve a.csv -k 2 --fixed z", "'z' is unknown"),
        ("solve a.csv -k 2 --output ./a.csv", "is an input"),
        ("solve a.csv -k 2 --save link", "is an input"),
        ("solve a.csv -k 2 --save b.csv --output b.csv", "two outputs"),
        ("solve a.csv -k 2 --save p --output nowhere/b.csv", "can't be written"),
        ("solve a.csv -k 2 --save .", "can't be written"),
        ("solve a.csv -k 2 --save p --output b.docx", ".csv"),
        ("solve a.csv -k 2 --save p --report b.doc", "pdf"),
        ("audit a.csv --labels knid", "Did you mean 'kind'"),
        ("sweep a.csv -k 5..2", "2..10"),
        ("sweep a.csv -k 2..999999 --save p", "k is 999999, but there are only 6 points"),
        ("sweep a.csv -k 3,2..1000000000000 --save p", "k is 1000000000000, but there are only 6 points"),
        ("sweep a.csv -k 2..4 --save b.csv -o b_k3.csv", "two outputs"),
        ("sweep a.csv -k 2..4 --save nowhere/p", "can't be written"),
        ("export a.csv -k 2 -o a.csv", ".lp"),
        ("verify p a.csv", "p can't be read"),
        ("slove", "slove"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(run, line, message):
    Path("link").symlink_to("a.csv")
    printed = run(line, status=2)
    assert not printed.out
    assert printed.err.count("\n") == 1
    assert message in printed.err
    assert (sorted(os.listdir()), Path("a.csv").read_text()) == (["a.csv", "link"], TABLE)


@pytest.mark.parametrize(
    "labels",
    [
        "kind",
        "4",
        "1\n1\n2\n2\n2\n2\n",
        "group\nx\nx\ny z\ny z\ny z\ny z\n",
        "f,7\ne,7\nd,7\nc,7\nb,5\na,5\n",
    ],
)
def test_audit_takes_labels_from_a_column_or_a_file(run, labels):
    Path("labels").write_text(labels)
    argument = "labels" if "\n" in labels else labels
    record = json.loads(run(f"audit a.csv --labels {argument} --json --save p -o b.csv").out)
    assert record["upper_bound"] == pytest.approx(4 + 82**0.5)
    loaded = certify.load("p", "a.csv")
    assert (loaded.audited, loaded.better.cost) == (True, pytest.approx(6))
    assert [row[-5] for row in rows_of("b.csv")] == ["center_better", *"bbbeee"]


def test_a_numeric_column_of_labels_is_not_clustered(run):
    Path("a.csv").write_text(TABLE.replace("low", "100").replace("high", "7"))
    assert json.loads(run("audit a.csv --labels kind --json --save p").out)["d"] == 2
    run("verify p a.csv")


def test_sweep_saves_a_proof_for_each_k(run):
    json.loads(run("sweep a.csv -k 1..2,6 --json --save a.proof -o b.tsv").out)
    costs = [certify.load(f"a_k{k}.proof", "a.csv").upper_bound for k in (2, 6)]
    assert costs == pytest.approx([6, 0])
    assert "cluster_k6" in rows_of("b.tsv", delimiter="\t")[0]


def test_stability_adds_to_what_solve_prints(run):
    record = json.loads(run("stability a.csv -k 2 --eps 0.05 --json").out)
    assert record["center_indices"] == [1, 4]
    assert "resilience" in record


def test_export_writes_a_model(run):
    run("export a.csv -k 2 --integer -o m.lp")
    assert "y_5" in Path("m.lp").read_text()


def test_the_example_runs_the_main_job_and_spares_a_users_file(run):
    run("example")
    assert Path("certify-example.pdf").read_bytes().startswith(b"%PDF")
    run("verify certify-example.proof certify-example.csv")
    Path("certify-example.csv").write_text("mine")
    run("example", status=2)
    assert Path("certify-example.csv").read_text() == "mine"


def test_the_file_that_takes_standard_output_is_not_replaced(run):
    Path("log.txt").write_text("earlier")
    with open("log.txt", "a") as log:
        process = subprocess.run(
            [*COMMAND, "solve", "a.csv", "-k", "2", "-o", "log.txt"], stdout=log, timeout=PATIENCE
        )
    assert (process.returncode, Path("log.txt").read_text()) == (2, "earlier")


def test_help_and_verify_load_neither_numba_nor_matplotlib(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    certify.save(certify.solve(tmp_path / "a.csv", 2), tmp_path / "p")
    code = (
        "import sys; from certify.cli import main; assert main(['--help']) == main(sys.argv[1:]) == 0;"
        "assert not {'numba', 'matplotlib', 'highspy'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, "verify", tmp_path / "p", tmp_path / "a.csv"],
        check=True,
        timeout=PATIENCE,
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_bounds(tmp_path):
    data, proof = tmp_path / "a.npy", tmp_path / "p"
    np.save(data, np.random.default_rng(0).random((400, 400)))
    options = ["-k", "12", "--metric", "precomputed", "--gap", "0", "--json", "--save", proof]
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*COMMAND, "solve", data, *options],
        stdout=subprocess.PIPE,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(theirs)
        try:
            seen = b""
            while b"gap" not in seen:
                assert select.select([ours], [], [], PATIENCE)[0]
                seen += os.read(ours, 1000)
            process.send_signal(signal.SIGINT)
            record = json.loads(process.communicate(timeout=PATIENCE)[0])
        finally:
            process.kill()
    os.close(ours)
    assert (process.returncode, record["status"]) == (0, "interrupted")
    assert certify.verify(proof, data).lower_bound >= record["lower_bound"]
