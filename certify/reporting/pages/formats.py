"""The kinds of file that a report can be. Needs no matplotlib, so a path can be checked before a solve."""

import os
from pathlib import Path

from certify.errors import InputError, shown
from certify.files import FilePath


def report_format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else None
    if suffix not in (".pdf", ".png", ".svg"):
        raise InputError(f"a report's path must end in .pdf, .png or .svg, not {shown(str(path))}")
    return suffix[1:]
