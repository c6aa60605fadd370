"""From whatever the user has to an Instance: one module a format."""

from typing import Any, Unpack

from certify.model.instance import Instance, ProblemKeywords, Source
from certify.model.validation import build_instance


def read_instance(data: Any, **keywords: Unpack[ProblemKeywords]) -> Instance:
    """The problem that `data` and the keywords state. An Instance passes through."""
    if isinstance(data, Instance):
        return data
    return build_instance(data, Source(), **keywords)
