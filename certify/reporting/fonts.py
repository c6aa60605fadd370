"""Text as it was typed: never read as mathematics, set in fonts that have its letters, and broken to fit."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

from certify.text.sections import printable

INK, FAINT = "#1b1f24", "#57606a"


class Type(NamedTuple):
    size: float = 8.5
    weight: str = "normal"
    color: str = INK
    family: str = "DejaVu Sans"

    @property
    def leading(self) -> float:
        """The height of a line in inches."""
        return 1.45 * self.size / 72

    def keywords(self, text: str) -> dict[str, Any]:
        return {"size": self.size, "weight": self.weight, "color": self.color, **literal(text, self.family)}

    def width(self, text: str) -> float:
        """In inches, and a little generous, as renderers differ."""
        return sum(_advance(char, self.family, self.weight) for char in text) * self.size / 72 * 1.01

    def wrapped(self, text: str, width: float, most_lines: int = 200) -> list[str]:
        lines, used = [""], 0.0
        for word in re.findall(r"\S+|\s+", printable(text).strip()):
            for piece in [word] if self.width(word) <= width else word:
                if used + self.width(piece) > width + 1e-9 and lines[-1] and not piece.isspace():
                    if len(lines) == most_lines:
                        return [*map(str.rstrip, lines[:-1]), lines[-1].rstrip()[:-1] + "…"]
                    lines.append("")
                    used = 0.0
                lines[-1] += piece
                used += self.width(piece)
        return [line.rstrip() for line in lines]


def literal(text: str, family: str = "DejaVu Sans") -> dict[str, Any]:
    """The keywords with which matplotlib draws a user's text as it is."""
    others = dict.fromkeys(filter(None, (_family_with(char, family) for char in text)))
    others.pop(family, None)
    return {"parse_math": False, "usetex": False, "family": [family, *others, "sans-serif"]}


@contextmanager
def placeholders_allowed() -> Iterator[None]:
    """A letter that no installed font has is drawn as a box, and remains itself in a PDF's or SVG's text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@cache
def _family_with(char: str, preferred: str) -> str | None:
    if get_font(findfont(FontProperties(family=[preferred]))).get_char_index(ord(char)):
        return preferred
    upright = [font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        with suppress(OSError, RuntimeError):  # matplotlib's list can name fonts that are gone or unscalable.
            if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(char)):
                return font.name
    return None


@cache
def _advance(char: str, family: str, weight: str) -> float:
    font = FontProperties(family=literal(char, family)["family"], weight=weight, size=100)
    with placeholders_allowed():
        framed, frame = (
            text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{char}|", "||")
        )
    return (framed - frame) / 100
