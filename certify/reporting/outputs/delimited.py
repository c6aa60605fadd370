"""CSV and its kin, which a spreadsheet can open without running any cell."""

from io import BytesIO

import polars as pl

from certify.problem.instance import Instance
from certify.readers.tables.numbers import PATTERNS
from certify.reporting.rows import frame_of


def as_delimited(columns: list[pl.Series], instance: Instance, suffix: str = ".csv") -> bytes:
    table = instance.source.table
    # A spreadsheet that wrote semicolons reads them back, with decimal commas.
    is_continental = table is not None and table.separator == ";" and table.has_decimal_commas
    frame = frame_of([_inert(column).alias(_inert(pl.Series([column.name]))[0]) for column in columns])
    texts = [pl.Series(frame.columns), *frame.select(pl.col(pl.String))]
    content = BytesIO()  # polars reports a full disk in its own ways, and in older releases not at all
    frame.write_csv(
        content,
        separator="\t" if suffix == ".tsv" else ";" if is_continental else ",",
        decimal_comma=is_continental,
        include_bom=any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts),  # for Excel
    )
    return content.getvalue()


def _inert(column: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text that begins like a formula."""
    if column.dtype.is_numeric():
        return column
    cell = pl.first().cast(pl.String).replace("", None)
    is_number = cell.str.strip_chars().str.contains("|".join(PATTERNS.values()))
    is_formula = cell.str.contains(r"^(\s*[-=+@＝＋－＠]|[\t\r])") & ~is_number
    return column.to_frame().select(pl.when(is_formula).then("'" + cell).otherwise(cell)).to_series()
