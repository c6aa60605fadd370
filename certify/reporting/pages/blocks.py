"""The parts that reports are made of."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from certify.problem.instance import Instance
from certify.reporting.fonts import FAINT, Type
from certify.reporting.pages.page import WIDTH, Block, Plot, Sheet
from certify.results.problem_text import file_name
from certify.text.sections import Section

BODY, LABEL, CAPTION = Type(), Type(color=FAINT), Type(7.5, color=FAINT)
CODE = Type(8, family="DejaVu Sans Mono")
_TITLE, _HEADING, _LEAD = Type(15, "bold"), Type(10, "bold"), Type(9.5)
_TINT, _RULE = "#f1f4f8", "#c9d1d9"
INDENT, _GUTTER, _PADDING = 1.0, 0.25, 0.11


def space(height: float) -> Block:
    return Block(height, holds_next=True)


def together(blocks: list[Block]) -> list[Block]:
    """No page ends between these."""
    return [*(replace(block, holds_next=True) for block in blocks[:-1]), blocks[-1]]


def paragraph(text: str, style: Type = BODY) -> list[Block]:
    return [
        Block(style.leading, partial(Sheet.write, x=0, y=0, text=line, style=style))
        for line in style.wrapped(text, WIDTH)
    ]


def opening(kind: str, instance: Instance, verdict: Section) -> list[Block]:
    name = file_name(instance)
    return [
        *paragraph(f"certify · {kind}" + (f" · {name}" if name else ""), LABEL),
        space(0.04),
        *paragraph(verdict.title, _TITLE),
        space(0.04),
        *(paragraph(" ".join(verdict.sentences), _LEAD) if verdict.sentences else ()),
    ]


def answers(rows: Sequence[tuple[str, str]]) -> list[Block]:
    """The reader's questions, each with its answer."""
    styles, indent = [_LEAD._replace(weight="bold"), _LEAD], INDENT
    return [space(0.08), *(_row(row, [0, indent], [indent, WIDTH - indent], styles, 0.06, 8) for row in rows)]


def last_part() -> list[Block]:
    """Opens the pages on the method, which most readers can do without."""
    top = Block(0.4, holds_next=True, begins_page=True)
    return together([top, *paragraph("How this was proved", Type(12, "bold")), space(0)])


def heading(title: str) -> list[Block]:
    rule = Block(0.06, lambda sheet: sheet.fill(0, 0, WIDTH, 0.008, _RULE), holds_next=True)
    return together([space(0.15), *paragraph(title, _HEADING), rule])


def tiles(figures: Sequence[tuple[str, str]]) -> list[Block]:
    """The key figures, each with its caption, side by side."""
    step = (WIDTH + 0.08) / len(figures)

    def draw(sheet: Sheet) -> None:
        for at, (caption, value) in enumerate(figures):
            style = Type(13, "bold")
            style = style._replace(size=13 * min(1, (step - 0.3) / style.width(value)))
            sheet.fill(at * step, 0, step - 0.08, 0.56, _TINT)
            sheet.write(at * step + 0.1, 0.05, caption, CAPTION)
            sheet.write(at * step + 0.1, 0.42 - 0.75 * style.leading, value, style)

    return [space(0.12), Block(0.56, draw)]


def facts(rows: Sequence[tuple[str, str]]) -> list[Block]:
    indent = min(max([INDENT - 0.15, *(LABEL.width(name) for name, _ in rows)]), WIDTH / 3) + 0.15
    widths = [indent - 0.15, WIDTH - indent]
    return [_row(row, [0, indent], widths, [LABEL, BODY], 0.02, 20) for row in rows]


def section(content: Section) -> list[Block]:
    blocks = heading(content.title)
    if content.sentences:
        blocks += [*paragraph(" ".join(content.sentences)), Block(0.04)]
    blocks += facts(content.facts) + table(content.table)
    return together(blocks) if sum(block.height for block in blocks) < 2 else blocks


def figure(height: float, cells: Sequence[tuple[float, Sequence[Plot]]], caption: str) -> list[Block]:
    """Plots in columns, each column with its share of the width."""

    def draw(sheet: Sheet) -> None:
        x = 0.0
        for share, plots in cells:
            width, step = share * (WIDTH + _GUTTER) - _GUTTER, (height + 0.1) / len(plots)
            for at, plot in enumerate(plots):
                sheet.plot(x, at * step, width, step - 0.1, plot)
            x += width + _GUTTER

    return together([space(0.16), Block(height + 0.07, draw), *paragraph(" ".join(caption.split()), CAPTION)])


def table(rows: Sequence[Sequence[str]]) -> list[Block]:
    """Long cells wrap. A long and narrow table runs in several columns, read across."""
    if not rows:
        return []
    header, *body = rows
    style = Type(8 if len(body) <= 30 else 7)
    widths = _fitted([max(map(style.width, column)) for column in zip(*rows, strict=True)])
    span = sum(widths) + _PADDING * len(widths)
    across = max(1, min(int((WIDTH + _GUTTER) / (span + _GUTTER)), 1 + len(body) // 8))
    step = (WIDTH + _GUTTER) / across
    spare = max(0, min((step - _GUTTER - span) / len(widths), 0.25))
    offsets = [sum(widths[:at]) + at * (_PADDING + spare) for at in range(len(widths))]
    starts = [part * step + offset for part in range(across) for offset in offsets]
    stripes = [(part * step, step - _GUTTER) for part in range(across)]

    def line(cells: Sequence[str], style: Type, tint: bool = False) -> Block:
        return _row(cells, starts, widths * across, [style] * len(cells), 0.015, 8, stripes * tint)

    top = replace(line(list(header) * across, style._replace(color=FAINT)), holds_next=True)
    joined = [[cell for row in body[at : at + across] for cell in row] for at in range(0, len(body), across)]
    return [top, *(replace(line(row, style, at % 2 == 0), heading=top) for at, row in enumerate(joined))]


def _fitted(widths: list[float]) -> list[float]:
    """Narrows the widest columns until all fit."""
    room, cap = WIDTH - _PADDING * len(widths), WIDTH
    while sum(min(width, cap) for width in widths) > room:
        cap *= 0.98
    return [min(width, cap) for width in widths]


def _row(
    cells: Sequence[str],
    starts: Sequence[float],
    widths: Sequence[float],
    styles: Sequence[Type],
    padding: float,
    most_lines: int,
    stripes: Sequence[tuple[float, float]] = (),
) -> Block:
    texts = [styles[at].wrapped(cell, widths[at], most_lines) for at, cell in enumerate(cells)]
    height = max(map(len, texts)) * styles[0].leading + padding

    def draw(sheet: Sheet) -> None:
        for x, width in stripes:
            sheet.fill(x - 0.04, 0, width + 0.04, height, _TINT)
        for x, style, lines in zip(starts, styles, texts, strict=False):
            for at, line in enumerate(lines):
                sheet.write(x, at * style.leading, line, style)

    return Block(height, draw)
