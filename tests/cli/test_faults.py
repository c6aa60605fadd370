"""Closed pipes, full disks, signals and bugs: finished work is written, and nothing is left over."""

import errno
import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import certify
from certify.files import writing
from tests.cli.cases import COMMAND, TABLE
from tests.waiting import PATIENCE

pytestmark = [pytest.mark.quick, pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")]

SOLVE = "solve a.csv -k 2 --save p -o b.csv"


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def full_device():
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    with open("/dev/full", "w") as device:
        yield device


def shell(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, command=COMMAND):
    return subprocess.run(
        [*command, *line.split()], stdout=stdout, stderr=stderr, text=True, timeout=PATIENCE
    )


def files():
    return sorted(os.listdir())


def signal_during_writes(monkeypatch, *signals):
    waiting = list(signals)

    def fsync(_):
        while waiting:
            signal.raise_signal(waiting.pop())

    monkeypatch.setattr(os, "fsync", fsync)


def test_a_closed_pipe_leaves_the_verdict(run, closed_pipe):
    run(SOLVE)
    Path("other.csv").write_text(TABLE.replace("9,3", "9,4"))
    ended = [shell(line, closed_pipe) for line in ("verify p a.csv", "verify p other.csv", "--help")]
    assert [(one.returncode, one.stderr) for one in ended] == [(0, ""), (1, ""), (0, "")]


def test_a_closed_pipe_loses_no_file(run, closed_pipe):
    assert shell(f"{SOLVE} --report r.svg", closed_pipe, closed_pipe).returncode == 0
    assert files() == ["a.csv", "b.csv", "p", "r.svg"]


def test_a_full_disk_under_standard_output_gets_one_line(run, full_device):
    run(SOLVE)
    ended = shell("verify p a.csv --json", full_device)
    assert ended.stderr == f"certify: standard output can't be written: {os.strerror(errno.ENOSPC)}\n"
    assert ended.returncode == shell("verify p a.csv", full_device, full_device).returncode == 2


@pytest.mark.parametrize(
    "output",
    [
        *(f"solve -o b.{suffix}" for suffix in ("csv", "parquet")),
        *(f"solve --report b.{suffix}" for suffix in ("pdf", "png", "svg")),
        *(f"export -o b.{suffix}" for suffix in ("lp", "mps")),
        "solve --save b.proof",
    ],
)
@pytest.mark.thorough
def test_a_full_disk_gets_one_line_and_keeps_the_old_file(run, full_disk, output):
    name, line = output.split()[-1], f"{output} a.csv -k 2"
    run(line)
    old, written = Path(name).read_bytes(), files()
    for room in (0, len(old) * 9 // 10):
        with full_disk(room):
            printed = run(line, status=2)
        assert printed.err.startswith(f"certify: {name} can't be written: {os.strerror(errno.EFBIG)}")
        assert printed.err.count("\n") == 1
        assert (files(), Path(name).read_bytes()) == (written, old)


def test_an_output_that_fails_costs_no_other(run, full_disk):
    with full_disk(500):  # room for the rows, but not for the proof
        printed = run(SOLVE, status=2)
    assert "6 rows" in printed.out
    assert files() == ["a.csv", "b.csv"]


@pytest.mark.parametrize("kind", [ZeroDivisionError, EOFError, BaseException])
def test_an_unexpected_error_is_neither_a_verdict_nor_an_interruption(run, monkeypatch, kind):
    def broken(*_):
        raise kind("two\nlines")

    monkeypatch.setattr("certify.proof.verification.verify", broken)
    line = f"certify: unexpected {kind.__name__}: two lines (PYTHONDEVMODE=1 shows where)"
    assert run("verify p a.csv", status=3).err.strip() == line


def test_a_proof_that_cannot_be_read_gets_no_verdict(run, monkeypatch):
    def failing(*_):
        raise OSError(errno.EIO, "Input/output error")

    run(SOLVE)
    reader, writer = os.pipe()
    with open(reader), open(writer, "w"):
        assert "not a pipe" in run(f"verify /dev/fd/{reader} a.csv", status=2).err
    monkeypatch.setattr(zipfile.ZipFile, "open", failing)
    assert run("verify p a.csv", status=2).err == "certify: p can't be read: Input/output error\n"


@pytest.mark.parametrize(
    ("presses", "status", "left"), [(1, 0, ["a.csv", "b.csv", "p"]), (2, 130, ["a.csv"])]
)
def test_ctrl_c_lets_the_writing_finish_unless_repeated(run, monkeypatch, presses, status, left):
    signal_during_writes(monkeypatch, *[signal.SIGINT] * presses)
    run(SOLVE, status)
    assert files() == left


@pytest.mark.parametrize(
    ("name", "call", "left"),
    [
        ("SIGTERM", "certify.cli.main()", ["a.csv", "b.csv", "p"]),
        ("SIGHUP", "certify.save(certify.solve('a.csv', 2), 'p')", ["a.csv", "p"]),
    ],
)
def test_a_request_to_end_waits_for_the_files(run, name, call, left):
    code = (
        f"import os, signal, certify.cli; stop = signal.{name}; signal.signal(stop, signal.SIG_DFL);"
        f"os.fsync = lambda _: signal.raise_signal(stop); {call}"
    )
    assert shell(SOLVE, command=[sys.executable, "-c", code]).returncode == -signal.Signals[name]
    assert files() == left
    run("verify p a.csv")


def test_a_python_call_raises_ctrl_c_once_its_file_is_whole(run, monkeypatch):
    result = certify.solve("a.csv", 2)
    signal_during_writes(monkeypatch, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        certify.save(result, "p")
    assert files() == ["a.csv", "p"]


def test_a_programs_own_handler_stays_and_any_thread_may_write(tmp_path):
    def write():
        with writing(tmp_path / "b"):
            return signal.getsignal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, print)
    try:
        with ThreadPoolExecutor(1) as thread:
            assert write() is thread.submit(write).result(PATIENCE) is print
    finally:
        signal.signal(signal.SIGTERM, before)
