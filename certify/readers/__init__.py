"""From whatever the user has to an Instance: one module a format."""

import os
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from certify.model.instance import Instance, ProblemKeywords, Source
from certify.model.options import check_keywords
from certify.model.validation import build_instance
from certify.readers.orlib import looks_like_orlib, read_orlib
from certify.readers.reading import Reading
from certify.readers.tsplib import looks_like_tsplib, read_tsplib


def read_instance(data: Any, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """The problem that `data` and the keywords state. An Instance passes through."""
    if isinstance(data, Instance):
        return data
    check_keywords(keywords)
    reading = Reading(data, Source())
    if isinstance(data, str | os.PathLike):
        text, name = Path(data).read_text(), str(data)
        if looks_like_tsplib(text):
            reading = read_tsplib(text, name, keywords)
        elif looks_like_orlib(text):
            reading = read_orlib(text, name, keywords)
        else:
            rows = text.splitlines()
            counted = rows[0].split()[0] == str(len(rows) - 1)
            reading = Reading(np.loadtxt(rows[counted:]), Source(name))
    return build_instance(reading.values, reading.source, **(keywords | reading.settled))
