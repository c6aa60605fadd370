"""How a result reads. It states its sections once; a terminal, a notebook and a report each lay them out."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from typing import Any, ClassVar

_WIDTH, _TABLE_WIDTH = 100, 120
_NARROWEST = 28  # A table's cells wrap, but not in a narrower column than this.


@dataclass(frozen=True)
class Section:
    title: str
    sentences: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    table: Sequence[Sequence[str]] = ()
    """The header, and then the rows."""


class Readable:
    """The base of results. A dataclass that derives from it takes `repr=False`."""

    _brief: ClassVar[tuple[str, ...]] = ()
    """The attributes that repr() shows."""

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def summary(self) -> str:
        return as_text(self.sections())

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_plain(getattr(self, name))!r}" for name in self._brief)
        return f"{type(self).__name__}({shown})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.summary())

    def _repr_html_(self) -> str:
        from certify.reporting.notebook import as_cell

        return as_cell(self)


def printable(value: object) -> str:
    """A user's text on one line, without the characters that steer a terminal or reorder a line."""
    return "".join(
        " " if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in _STEERING else char
        for char in str(value)
    )


_STEERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff"


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join("\n".join(_lines(section)) for section in sections)


def as_html(sections: Iterable[Section]) -> str:
    # The two classes keep Jupyter from reading the text between dollar signs as mathematics.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="max-width: 48em">'
    return opening + "".join(map(_html, sections)) + "</div>"


def _lines(section: Section) -> list[str]:
    lines = [printable(section.title), *_wrapped(" ".join(section.sentences), "  ")]
    width = max((len(name) for name, _ in section.facts), default=0)
    for name, value in section.facts:
        lines += _wrapped(value, f"  {name:{width}}  ")
    rows = [[printable(cell) for cell in row] for row in section.table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > _TABLE_WIDTH and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    for row in rows:
        cells = (
            textwrap.wrap(cell, max(width, 1), break_on_hyphens=False)
            for cell, width in zip(row, widths, strict=True)
        )
        lines += [
            ("  " + "  ".join(map(str.ljust, parts, widths))).rstrip()
            for parts in zip_longest(*cells, fillvalue="")
        ]
    return lines


def _wrapped(text: str, lead: str) -> list[str]:
    hanging = " " * len(lead)
    wrapper = textwrap.TextWrapper(_WIDTH, lead, hanging, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(printable(text))


def _html(section: Section) -> str:
    parts = [f"<p><b>{_safe(section.title)}</b><br>{_safe(' '.join(section.sentences))}</p>"]
    if section.facts:
        rows = (f"<tr>{_cells('th', fact[:1])}{_cells('td', fact[1:])}</tr>" for fact in section.facts)
        parts += ["<table>", *rows, "</table>"]
    if section.table:
        rows = (f"<tr>{_cells('td' if at else 'th', row)}</tr>" for at, row in enumerate(section.table))
        parts += ["<table>", *rows, "</table>"]
    return "".join(parts)


def _cells(tag: str, cells: Sequence[str]) -> str:
    return "".join(f'<{tag} style="text-align: left">{_safe(cell)}</{tag}>' for cell in cells)


def _safe(text: str) -> str:
    return escape(printable(text))


def _plain(value: Any) -> Any:
    """Enums and numpy's scalars as the text and numbers that they stand for."""
    if isinstance(value, str):
        return str(value)
    return value.item() if getattr(value, "ndim", None) == 0 else value
