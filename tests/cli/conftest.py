from pathlib import Path

import pytest

from certify.cli import main
from tests.cli.cases import TABLE


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(TABLE)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run
