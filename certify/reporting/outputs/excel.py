"""Workbooks in which every cell is a number, a truth value or text, and none is a formula or a link."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from certify.errors import InputError, shown

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = (
    1_048_575,
    16_384,
    32_767,
)  # Excel's limits, less the row of titles.
_MOST_EXACT = 10**15  # Excel keeps 15 digits, so a longer identifier has to be text.
_NARROWEST, _WIDEST, _SAMPLE = 9, 60, 200


def as_workbook(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, frame in sheets.items():
            if frame.height > _MOST_ROWS or frame.width > _MOST_COLUMNS:
                raise InputError(
                    f"Excel holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, not "
                    f"{frame.height:,} and {frame.width:,}; write .csv or .parquet"
                )
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, bold)
            for at, column in enumerate(frame):
                _write_column(sheet, at, column)
    return content.getvalue()


def _write_column(sheet: Any, at: int, column: pl.Series) -> None:
    def write_text(row: int, at: int, text: str) -> None:
        if len(text) > _LONGEST_TEXT:
            raise InputError(
                f"the column {shown(column.name)} has text of over {_LONGEST_TEXT:,} letters, which is more than "
                "Excel holds; write .csv or .parquet"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup.
            sheet.write_rich_string(row, at, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, at, text)

    write = sheet.write_boolean if column.dtype == pl.Boolean else sheet.write_number
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        is_plain = (numbers.abs() < (_MOST_EXACT if column.dtype.is_integer() else float("inf"))).all()
        column = numbers if is_plain else column
    if column.dtype not in (pl.Boolean, pl.Float64) or (
        column.dtype == pl.Float64 and column.is_infinite().any()
    ):
        column, write = column.cast(pl.String), write_text
    write_text(0, at, column.name)
    for row, cell in enumerate(column.to_list(), 1):
        if cell is not None:
            write(row, at, cell)
    texts = [column.name, *(column[:_SAMPLE].drop_nulls() if column.dtype == pl.String else ())]
    sheet.set_column(at, at, min(max(_NARROWEST, *map(len, texts)) + 2, _WIDEST))
