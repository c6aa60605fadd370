"""The manual's examples run, page by page in one namespace and one empty folder, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

import certify
from certify.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OUTPUTS = ("--report", "--save", "--output", "-o")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.fullmatch(r"(?:\$ )?(?:\S*/)?certify (.*)", line):
            yield shlex.split(found[1], comments=True), 1 if "# fails" in line else 0


def is_runnable(arguments):
    """Not a synopsis or a pipeline, and about no file or machine that only the reader has."""
    inputs = [
        word for before, word in zip(["", *arguments], arguments, strict=False) if before not in OUTPUTS
    ]
    files = [word for word in inputs if re.search(r"\.[a-z]\w*$", word)]
    is_plain = not any(re.search(r"^[A-Z_]+$|[\[|<>$&]|--scheduler", word) for word in arguments)
    return is_plain and all(Path(file).exists() for file in files)


@pytest.mark.quick
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, text = {"__name__": "__main__"}, page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if block[1] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_above + block[2], page, "exec"), namespace)
        elif block[1] in ("sh", "bash", "shell", "console"):
            for arguments, status in commands(block[2]):
                if page.parent.name == "guides" or is_runnable(arguments):
                    assert main(arguments) == status, arguments


@pytest.mark.parametrize("page", [*PAGES, *sorted((ROOT / "reports").rglob("README.md"))], ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [name for name in certify.__all__ if not re.search(rf"`{name}\b", text)] == []
