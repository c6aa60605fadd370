"""Stacks blocks on A4 pages, or on one long sheet. Lengths are inches, from the top left of the text area."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Bbox

from certify.reporting.fonts import FAINT, Type

_PAGE_WIDTH, _PAGE_HEIGHT, _MARGIN = 8.27, 11.69, 0.6
WIDTH = _PAGE_WIDTH - 2 * _MARGIN
ROOM = _PAGE_HEIGHT - 2 * _MARGIN

Plot = Callable[[Axes], object]


class Sheet:
    """Draws relative to `top`, which moves down from block to block."""

    def __init__(self, height: float) -> None:
        self.figure = Figure((_PAGE_WIDTH, height))
        FigureCanvasAgg(self.figure)
        self.top = 0.0
        from_top_left = Affine2D().translate(_MARGIN, _MARGIN).scale(1 / _PAGE_WIDTH, -1 / height)
        self._to_figure = from_top_left.translate(0, 1)
        self._inches = self._to_figure + self.figure.transFigure

    def write(self, x: float, y: float, text: str, style: Type, align: str = "left") -> None:
        """One line, whose upper edge is at y."""
        baseline = self.top + y + 0.75 * style.leading
        self.figure.text(x, baseline, text, transform=self._inches, ha=align, **style.keywords(text))

    def fill(self, x: float, y: float, width: float, height: float, colour: Any) -> None:
        box = Rectangle((x, self.top + y), width, height, transform=self._inches, fc=colour, lw=0, zorder=-1)
        self.figure.add_artist(box)

    def plot(self, x: float, y: float, width: float, height: float, draw: Plot) -> None:
        """Shrinks the axes until their titles, labels and legend lie within the cell too."""
        cell = Bbox(self._to_figure.transform([(x, self.top + y + height), (x + width, self.top + y)]))
        ax = self.figure.add_axes(cell.bounds)
        draw(ax)
        for _ in range(3):
            named = [text for text in ax.texts if text.get_in_layout()]
            outer = ax.get_tightbbox(bbox_extra_artists=[*filter(None, [ax.get_legend()]), *named])
            assert outer is not None
            overhang = np.subtract(
                outer.transformed(self.figure.transFigure.inverted()).extents, cell.extents
            )
            fitted = Bbox.from_extents(*(ax.get_position().extents - overhang))
            if min(fitted.width / cell.width, fitted.height / cell.height) > 0.15:
                ax.set_position(fitted)


@dataclass(frozen=True)
class Block:
    height: float
    draw: Callable[[Sheet], object] | None = None
    """None for space, which a page doesn't begin with."""
    holds_next: bool = False
    """Whether the next block belongs on the same page."""
    heading: "Block | None" = None
    """To be repeated above this block if it begins a page."""
    begins_page: bool = False


def long_sheet(blocks: Sequence[Block]) -> Figure:
    return _drawn(blocks, sum(block.height for block in blocks) + 2 * _MARGIN).figure


def pages(blocks: Sequence[Block]) -> Iterator[Figure]:
    filled: list[list[Block]] = [[]]
    for run in _runs(blocks):
        if filled[-1] and (run[0].begins_page or sum(block.height for block in (*filled[-1], *run)) > ROOM):
            filled.append([run[0].heading] if run[0].heading else [])
        filled[-1] += run if filled[-1] else dropwhile(lambda block: block.draw is None, run)
    for number, page in enumerate(filled, 1):
        sheet = _drawn(page, _PAGE_HEIGHT)
        sheet.top = ROOM
        if len(filled) > 1:
            sheet.write(WIDTH, 0.15, f"page {number} of {len(filled)}", Type(7, color=FAINT), "right")
        yield sheet.figure


def _runs(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    run: list[Block] = []
    for block in blocks:
        run.append(block)
        if not block.holds_next or block is blocks[-1]:
            yield run
            run = []


def _drawn(blocks: Sequence[Block], height: float) -> Sheet:
    sheet = Sheet(height)
    for block in blocks:
        if block.draw:
            block.draw(sheet)
        sheet.top += block.height
    return sheet
