"""The numbers of a benchmark file, which only spaces and line ends part."""

import re
import warnings

import numpy as np

from certify.errors import InputError, shown
from certify_lp.runtime.arrays import Floats

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.ASCII | re.IGNORECASE)


def plain_numbers(text: str, name: str, before: str) -> Floats:
    """`before` is the part of the file above `text`, so that an error can name its line."""
    try:
        # Older releases of numpy only warn, and return the numbers up to the fault.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.fromstring(text, sep=" ") if text.strip() else np.empty(0)
    except (ValueError, DeprecationWarning):
        for number, line in enumerate(text.split("\n"), before.count("\n") + 1):
            for word in line.split():
                if not _NUMBER.fullmatch(word):
                    raise InputError(f"{name}, line {number}: {shown(word)} is not a number") from None
        raise InputError(f"{name} separates its numbers with something other than spaces") from None
