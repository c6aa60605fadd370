"""Each stage of a solve logs its time, its work and why it stopped, to the logger "certify"."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from certify_lp.bracket import Bracket
from certify_lp.runtime.deadline import Deadline, OutOfTime

logger = logging.getLogger("certify")


@dataclass
class Stage:
    work: Counter[str] = field(default_factory=Counter)
    reason: str = "it had finished"
    """Why it stopped, if neither the gap nor the clock did that."""
    n_bytes: int = 0
    """What its trees hold."""


@contextmanager
def logged(name: str, bracket: Bracket[Any], deadline: Deadline | None = None) -> Iterator[Stage]:
    """Runs a stage, which OutOfTime ends in good order. `deadline` is its own, if it has a share of the time."""
    stage, start = Stage(), time.perf_counter()
    with suppress(OutOfTime):
        yield stage
    if bracket.closed:
        stage.reason = "the gap was reached"
    elif not (deadline or bracket.deadline).remaining:
        stage.reason = "it was interrupted" if bracket.deadline.interrupted else "its time ran out"
    work = "".join(f", {unit} {count:,}" for unit, count in stage.work.items())
    facts = name, time.perf_counter() - start, work, bracket.lower, bracket.upper, stage.reason
    logger.info("%s: %.3f s%s; bounds %.10g to %.10g; stopped as %s", *facts)
