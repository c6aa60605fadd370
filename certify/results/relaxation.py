"""The result of `relaxation`."""

from dataclasses import dataclass

from certify.problem.instance import Instance
from certify.results.problem_text import centres_phrase, problem_section
from certify.text.numbers import counted, down
from certify.text.sections import Readable, Section
from certify_lp.runtime.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Readable):
    """The LP relaxation of the problem with centres among the candidates."""

    instance: Instance
    k: int
    lower_bound: float
    y: Floats
    """The fractional opening of each candidate."""

    _brief = ("k", "lower_bound")

    def sections(self) -> list[Section]:
        return relaxation_sections(self)


def relaxation_sections(relaxation: Relaxation) -> list[Section]:
    whole, used = int((relaxation.y > 1 - 1e-3).sum()), int((relaxation.y > 1e-3).sum())
    kind = centres_phrase(relaxation.instance, relaxation.k)
    sentences = [
        "That is the value of the LP relaxation, in which a centre may be partly open.",
        f"It opens {counted(whole, 'candidate')} fully and {used - whole:,} in part.",
    ]
    title = f"No clustering with {kind} costs less than {down(relaxation.lower_bound)}"
    return [Section(title, sentences), problem_section(relaxation.instance, relaxation.k)]
