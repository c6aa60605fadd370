"""The one error that bad input raises."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or an argument can't be used. The message names the row, column or argument."""


class UnreadableFile(InputError):
    """A file can't be opened, as opposed to holding something wrong."""


class NoSolution(InputError):
    """It is proved that no centres can serve all the clients who must be served."""


def shown(value: object) -> str:
    """A user's value, short and on one line."""
    text = " ".join(repr(value.item() if getattr(value, "ndim", None) == 0 else value).split())  # type: ignore[attr-defined]
    return text if len(text) <= 60 else text[:57] + "..."


def unknown(what: str, value: object, known: Iterable[object]) -> InputError:
    """The error for a value that isn't among those known. It suggests the nearest."""
    from difflib import get_close_matches
    from itertools import islice

    names = {str(name).casefold(): str(name) for name in islice(known, 10_000)}
    nearest = get_close_matches(str(value).casefold(), names, n=1)
    hint = f"Did you mean {shown(names[nearest[0]])}? " if nearest else ""
    choices = ", ".join(map(shown, islice(names.values(), 15))) + (", ..." if len(names) > 15 else "")
    return InputError(f"{what} {shown(value)} is unknown. {hint}The choices are {choices or 'none'}")
