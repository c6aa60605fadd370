"""From rows of cells, as a text file or a sheet holds them, to a Table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from certify.model.digits import counted
from certify.model.errors import InputError, shown
from certify.readers.layout import Hints, Layout, Row, find_layout, is_comment
from certify.readers.spelling import is_number
from certify.readers.table import Table

HEAD = 100
"""The rows from which the layout is judged."""
_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|mean|average|avg)\W*", re.IGNORECASE)


def table_from_rows(rows: Sequence[Row], lines: Sequence[int], hints: Hints) -> Table:
    filled = [at for at, row in enumerate(rows) if any(row)]
    layout = find_layout(rows[: filled[:HEAD][-1] + 1] if filled else [], len(filled), hints)
    width, header = layout.width, list(layout.header or [])
    kept = [at for at in filled if at >= layout.start]
    tail = len(kept)
    while tail > 1 and _is_prose(rows[kept[tail - 1]], layout, hints):
        tail -= 1
    if tail < len(kept) and kept[tail] > kept[tail - 1] + 1:  # notes below a blank row
        kept = kept[:tail]
    repeated = None if any(map(is_number, header)) else header  # as where files were joined
    kept = [at for at in kept if rows[at] != repeated and not _is_remark(rows[at], layout)]
    if not kept:
        raise InputError(f"{hints.name} has no rows of data")
    shortest = width if hints.separator == " " else max(layout.numeric, default=0) + 1
    for at in kept:
        if len(row := rows[at]) != width and (len(row) < shortest or any(row[width:])):
            raise InputError(
                f"{hints.name}, line {lines[at]}: the row has {counted(len(row), 'cell')}, but the table has {width}"
            )
    if layout.stated_rows not in (None, len(kept)):
        raise InputError(
            f"{hints.name}: the first line announces {layout.stated_rows} rows, but {len(kept)} follow; "
            "if that line is data, pass header=False (--no-header)"
        )
    body = [row if len(row := rows[at]) >= width else row + [""] * width for at in kept]
    cells = [pl.Series([row[column] for row in body], dtype=pl.String) for column in range(width)]
    others = len(filled) - len(kept) - (layout.header is not None)
    return finished_table(cells, [lines[at] for at in kept], layout, others, hints)


def finished_table(
    cells: Sequence[pl.Series], lines: Sequence[int], layout: Layout, n_skipped: int, hints: Hints
) -> Table:
    """The table without a last row of totals."""
    notes = [f"Skipped {n_skipped} line(s) of titles, notes or counts."] if n_skipped else []
    table = Table(hints.name, cells, layout.header, lines, None, tuple(notes), hints.decimal, hints.separator)
    if not _ends_in_totals(table, layout):
        return table
    notes.append(f"Skipped line {lines[-1]}, which sums up the others.")
    return replace(table, cells=[column[:-1] for column in cells], lines=lines[:-1], notes=tuple(notes))


def _is_prose(row: Row, layout: Layout, hints: Hints) -> bool:
    if layout.width == 1 or is_number(row[0]):
        return False
    return not any(row[1:]) or (hints.separator == " " and not any(map(is_number, row)))


def _is_remark(row: Row, layout: Layout) -> bool:
    is_shaped = len(row) == layout.width and (not layout.numeric or any(map(is_number, row)))
    return is_comment(row) and not is_shaped


def _ends_in_totals(table: Table, layout: Layout) -> bool:
    if table.height < 3 or not layout.numeric:
        return False
    last = [str(column[-1] or "").strip() if column.dtype == pl.String else "0" for column in table.cells]
    labelled = [at for at, cell in enumerate(last) if _SUMMARY.fullmatch(cell)]
    labelled = [at for at in labelled if (table.text(at) == last[at]).sum() == 1]
    unnamed = not last[0] and bool((table.text(0) == "").sum() == 1)
    if not labelled and not unnamed:
        return False
    columns = [table.values(at) for at in layout.numeric if is_number(last[at])]
    sums = np.array([(column[-1], column[:-1].sum()) for column in columns], float).reshape(-1, 2)
    agree = np.isclose(sums[:, :1], sums[:, 1:] / [1, table.height - 1], rtol=1e-3, atol=0).any(axis=1)
    if len(agree) and agree.all():
        return True
    if labelled:
        raise InputError(
            f"{table.place(table.height - 1, labelled[0])}: {shown(last[labelled[0]])} looks like a summary "
            "of the rows above; remove the row, or rename it if it is data"
        )
    return False
