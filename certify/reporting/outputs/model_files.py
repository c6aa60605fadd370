"""A programme as the text of an .lp or .mps file, in pieces. Numbers keep all their digits."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from certify_lp.lagrangian.formulation import Lp

_PIECE = 50_000  # Entries that are turned into text at a time, which takes some ten megabytes.
_TERMS_PER_LINE = 4  # Some readers of .lp files stop at 255 letters.
_MPS_NAME = 8  # Readers that guess between fixed and free columns expect shorter names to be padded.


def lp_text(lp: Lp, variables: pl.Series, rows: pl.Series) -> Iterator[bytes]:
    """CPLEX's LP format."""
    value, place = pl.col("value"), pl.col("place")
    term = (
        pl.when(value < 0).then(pl.lit(" - ")).otherwise(pl.lit(" + ")),
        pl.when(value.abs() != 1).then(value.abs().cast(pl.String) + " "),
        pl.col("variable"),
    )
    wrap = pl.when(place % _TERMS_PER_LINE == _TERMS_PER_LINE - 1).then(pl.lit("\n"))
    yield b"\\* clustering *\\\nMinimize\ncost:"
    yield from _text(
        pl.DataFrame({"variable": variables, "value": lp.costs}).with_row_index("place"), *term, wrap
    )
    yield b"\nSubject To\n"
    relation = pl.when("is_equation").then(pl.lit(" = ")).otherwise(pl.lit(" <= "))
    ending = pl.when("is_last").then(relation + pl.col("side").cast(pl.String) + "\n").otherwise(wrap)
    for row, column, entries in _entries(_without_empty_rows(lp.matrix.tocsr())):
        entries = entries.with_columns(
            row=rows.gather(row),
            variable=variables.gather(column),
            is_equation=lp.row_lowest[row] > -np.inf,
            side=lp.row_highest[row],
        )
        yield from _text(entries, pl.when(place == 0).then(pl.col("row") + ":"), *term, ending)
    yield b"Bounds\n"
    bounded = _bounded(lp, variables)
    yield from _text(
        bounded, " ", pl.col("lowest"), " <= ", pl.col("variable"), " <= ", pl.col("highest"), "\n"
    )
    if lp.is_whole.any():
        yield b"Generals\n"
        yield from _text(bounded.filter("is_whole"), " ", pl.col("variable"), "\n")
    yield b"End\n"


def mps_text(lp: Lp, variables: pl.Series, rows: pl.Series) -> Iterator[bytes]:
    from scipy import sparse

    row_name, variable = (pl.col(title).str.pad_end(_MPS_NAME) for title in ("row", "variable"))
    sides = pl.DataFrame({"row": rows, "is_equation": lp.row_lowest > -np.inf, "side": lp.row_highest})
    yield b"NAME          clustering\nROWS\n N  cost\n"
    relation = pl.when("is_equation").then(pl.lit(" E  ")).otherwise(pl.lit(" L  "))
    yield from _text(sides, relation, pl.col("row"), "\n")
    yield b"COLUMNS\n"
    matrix = sparse.vstack([lp.matrix, sparse.csc_array(lp.costs[None])], format="csc")
    rows = pl.concat([rows, pl.Series(["cost"])], rechunk=True)
    marker = "    MARK      'MARKER'                 '{}'\n".format
    turns = np.diff(lp.is_whole.astype(np.int8), prepend=0, append=0)
    for column, row, entries in _entries(matrix):
        entries = entries.with_columns(
            row=rows.gather(row),
            variable=variables.gather(column),
            opens=turns[column] > 0,
            ends=turns[column + 1] < 0,
        )
        yield from _text(
            entries,
            pl.when("opens", pl.col("place") == 0).then(pl.lit(marker("INTORG"))),
            *("    ", variable, "  ", row_name, "  ", pl.col("value"), "\n"),
            pl.when("ends", "is_last").then(pl.lit(marker("INTEND"))),
        )
    yield b"RHS\n"
    yield from _text(
        sides.filter(pl.col("side") != 0), "    RHS       ", row_name, "  ", pl.col("side"), "\n"
    )
    yield b"BOUNDS\n"
    bounded = _bounded(lp, variables)
    yield from _text(
        bounded.filter(pl.col("lowest") != 0), " LO BND       ", variable, "  ", pl.col("lowest"), "\n"
    )
    yield from _text(bounded, " UP BND       ", variable, "  ", pl.col("highest"), "\n")
    yield b"ENDATA\n"


FORMATS = {".lp": lp_text, ".mps": mps_text}


def _bounded(lp: Lp, variables: pl.Series) -> pl.DataFrame:
    """Both formats take all other variables to be at least 0."""
    columns = {"variable": variables, "lowest": lp.lowest, "highest": lp.highest, "is_whole": lp.is_whole}
    return pl.DataFrame(columns).filter(lp.highest < np.inf)


def _without_empty_rows(matrix: Any) -> Any:
    """A row of an .lp file needs a term, so that of a client whom nobody can serve gets one with the factor 0."""
    is_empty = np.diff(matrix.indptr) == 0
    if not is_empty.any():
        return matrix
    data, indices = (
        np.insert(each, matrix.indptr[:-1][is_empty], 0) for each in (matrix.data, matrix.indices)
    )
    return type(matrix)((data, indices, matrix.indptr + np.append(0, is_empty.cumsum())), matrix.shape)


def _entries(matrix: Any) -> Iterator[tuple[Any, Any, pl.DataFrame]]:
    """A compressed matrix in pieces: each entry's line, its index in that line, and its value and place there."""
    lines = np.repeat(np.arange(len(matrix.indptr) - 1, dtype=np.int32), np.diff(matrix.indptr))
    for head in range(0, matrix.nnz, _PIECE):
        at = np.arange(head, min(head + _PIECE, matrix.nnz))
        line = lines[at]
        places = {"place": at - matrix.indptr[line], "is_last": at + 1 == matrix.indptr[line + 1]}
        yield line, matrix.indices[at], pl.DataFrame({"value": matrix.data[at], **places})


def _text(frame: pl.DataFrame, *parts: pl.Expr | str) -> Iterator[bytes]:
    """The parts of each row, one after the other, but for those that are null."""
    cells = [
        (pl.lit(part) if isinstance(part, str) else part).alias(str(at)) for at, part in enumerate(parts)
    ]
    for piece in frame.iter_slices(_PIECE):
        yield piece.select(pl.concat_str(cells, ignore_nulls=True).str.join("").cast(pl.Binary)).item()
