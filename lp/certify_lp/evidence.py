"""What a lower bound rests on. docs/proof-format.md defines each kind."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, eq=False)
class Evidence:
    """The base of all kinds, and itself the evidence for the bound 0.

    Every field of a subclass is a numpy array. The proof file stores the fields by name, and hands them
    to `lower_bound(problem, k, **fields)` in the checker's module that is named by `kind`.
    """

    kind: ClassVar[str] = "zero"
