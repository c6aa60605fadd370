"""Nothing that befalls the cache of compiled kernels changes an answer."""

import importlib
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

IMPORT = "from certify_lp.runtime.compiled import kernel\n"
CALLEE = IMPORT + "from toy.constants import STEP\n@kernel\ndef step(x):\n    return x + STEP\n"
CALLER = IMPORT + "from toy.callee import step\n@kernel\ndef twice(x):\n    return step(step(x))\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a small package afresh, and gives its kernel's answer and whether that came from the cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    Path("toy").mkdir()
    for name, source in {"__init__": "", "constants": "STEP = 1", "callee": CALLEE, "caller": CALLER}.items():
        Path(f"toy/{name}.py").write_text(source)

    def run():
        importlib.import_module("certify_lp.runtime.compiled")._sources_digest.cache_clear()
        twice = importlib.import_module("toy.caller").twice
        outcome = twice(0), bool(twice.stats.cache_hits)
        for name in ("toy", "toy.constants", "toy.callee", "toy.caller"):
            del sys.modules[name]
        return outcome

    assert run() == (2, False)
    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-9], lambda old: old[::-1]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(run, suffix, damage):
    for file in Path("cache").rglob(f"*.{suffix}"):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(2, False), (2, True)]


def test_damaged_code_that_still_unpickles_is_not_run(run):
    for file in Path("cache").rglob("*.nbc"):
        file.write_bytes(file.read_bytes().replace(b"twice", b"twine"))
    assert run() == (2, False)


@pytest.mark.parametrize(
    ("name", "source"), [("callee", CALLEE.replace("+", "+ 4 +")), ("constants", "STEP = 5")]
)
def test_a_change_in_another_file_is_noticed(run, name, source):
    Path(f"toy/{name}.py").write_text(source)
    assert [run(), run()] == [(10, False), (10, True)]


@pytest.mark.parametrize("room", [0, 3000], ids=["for nothing", "for the index only"])
def test_a_full_disk_neither_stops_the_run_nor_revives_old_code(run, full_disk, room):
    Path("toy/constants.py").write_text("STEP = 5")
    with full_disk(room):
        outcome = run()
    assert [outcome, run()] == [(10, False), (10, False)]
