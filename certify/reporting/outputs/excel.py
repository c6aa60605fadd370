"""Workbooks in which every cell is a number, a truth value or text, and none is a formula or a link.

The sheets' XML is put together a column at a time, which is many times faster than a library's call for each cell.
"""

from collections.abc import Iterator, Mapping
from io import BytesIO
from xml.sax.saxutils import quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

from certify.errors import InputError, shown

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = (
    1_048_575,
    16_384,
    32_767,
)  # Excel's limits, less the row of titles.
_MOST_EXACT = 10**15  # Excel keeps 15 digits, so a longer identifier has to be text.
_NARROWEST, _WIDEST, _SAMPLE = 9, 60, 200
_CELLS_AT_ONCE = 200_000  # Some ten megabytes of text.
_LONGEST_CELL, _LONGEST_ESCAPE = 100, 7  # In bytes: a cell but for its text, and one byte of that.
_MOST_PLAIN_ZIP = 2**31 - 1  # A longer part needs ZIP64, which some readers refuse.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}
_LIKE_AN_ESCAPE = "_x[0-9A-Fa-f]{4}"  # Such text has its underscore escaped.

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_FONT = '<sz val="11"/><name val="Calibri"/>'
_STYLES = (  # The second style is bold. Excel expects the two fills.
    f'<styleSheet xmlns="{_MAIN}"><fonts count="2"><font>{_FONT}</font><font><b/>{_FONT}</font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_FROZEN_TITLES = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)


def as_workbook(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    content, paths = BytesIO(), [f"worksheets/sheet{at}.xml" for at in range(1, len(sheets) + 1)]
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path, text in _frame_parts(list(sheets), paths).items():
            archive.writestr(path, _HEAD + text)
        for path, frame in zip(paths, sheets.values(), strict=True):
            if frame.height > _MOST_ROWS or frame.width > _MOST_COLUMNS:
                raise InputError(
                    f"Excel holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, not "
                    f"{frame.height:,} and {frame.width:,}; write .csv or .parquet"
                )
            columns = [_storable(column) for column in frame]
            letters = sum(
                int(each.str.len_bytes().cast(pl.Int64).sum()) for each in columns if each.dtype == pl.String
            )
            most = _LONGEST_CELL * frame.height * frame.width + _LONGEST_ESCAPE * letters
            with archive.open(f"xl/{path}", "w", force_zip64=most > _MOST_PLAIN_ZIP) as part:
                for text in _sheet(columns):
                    part.write(text.encode())
    return content.getvalue()


def _frame_parts(names: list[str], paths: list[str]) -> dict[str, str]:
    """All parts of the package but the sheets."""

    def relations(targets: list[tuple[str, str]]) -> str:
        listed = "".join(
            f'<Relationship Id="rId{at}" Type="{_RELATIONS}/{kind}" Target="{path}"/>'
            for at, (kind, path) in enumerate(targets, 1)
        )
        return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'

    parts = [*(("worksheet", path) for path in paths), ("styles", "styles.xml")]
    types = "".join(
        f'<Override PartName="/xl/{path}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for kind, path in [("sheet.main", "workbook.xml"), *parts]
    )
    tabs = "".join(
        f'<sheet name={quoteattr(name)} sheetId="{at}" r:id="rId{at}"/>' for at, name in enumerate(names, 1)
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": relations([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relations(parts),
        "xl/styles.xml": _STYLES,
    }


def _storable(column: pl.Series) -> pl.Series:
    """As numbers if Excel can hold them all, as truth values, or else as text."""
    is_plain = column.dtype == pl.Boolean
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        is_plain = bool((numbers.abs() < (_MOST_EXACT if column.dtype.is_integer() else float("inf"))).all())
        column = numbers if is_plain and not column.dtype.is_integer() else column
    column = column if is_plain else column.cast(pl.String)
    if len(column.name) > _LONGEST_TEXT or (not is_plain and (column.str.len_chars() > _LONGEST_TEXT).any()):
        raise InputError(
            f"the column {shown(column.name)} has text of over {_LONGEST_TEXT:,} letters, which is more than "
            "Excel holds; write .csv or .parquet"
        )
    return column


def _sheet(columns: list[pl.Series]) -> Iterator[str]:
    height, widths = len(columns[0]), ""
    for at, column in enumerate(columns, 1):
        texts = [column.name, *(column[:_SAMPLE].drop_nulls() if column.dtype == pl.String else ())]
        width = min(max(_NARROWEST, *map(len, texts)) + 2, _WIDEST)
        widths += f'<col min="{at}" max="{at}" width="{width}" customWidth="1"/>'
    yield f'{_HEAD}<worksheet xmlns="{_MAIN}"><dimension ref="A1:{_letters(len(columns))}{height + 1}"/>'
    yield f"{_FROZEN_TITLES}<cols>{widths}</cols><sheetData>"
    yield _rows([pl.Series([column.name]) for column in columns], 1, ' s="1"')
    for head in range(0, height, size := 1 + _CELLS_AT_ONCE // len(columns)):
        yield _rows([column[head : head + size] for column in columns], head + 2)
    yield "</sheetData></worksheet>"


def _rows(columns: list[pl.Series], first: int, style: str = "") -> str:
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns, 1)])
    row, cells = pl.col("row"), []
    for at, column in enumerate(columns, 1):
        value, opening, closing = pl.col(str(at)), "><v>", "</v></c>"
        if column.dtype == pl.Boolean:
            value, opening = value.cast(pl.UInt8), ' t="b"><v>'
        elif column.dtype == pl.String:
            value = value.str.replace_all(_LIKE_AN_ESCAPE, "_x005F$0").str.replace_many(_ESCAPES)
            opening, closing = ' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
        cells.append(
            pl.concat_str(
                pl.lit(f'<c r="{_letters(at)}'), row, pl.lit(f'"{style}{opening}'), value, pl.lit(closing)
            )
        )
    numbered = frame.with_row_index("row", first).with_columns(row.cast(pl.String))
    text = pl.concat_str(pl.lit('<row r="'), row, pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True)
    return str(numbered.select(text.str.join("")).item())


def _letters(number: int) -> str:
    """A for the first column, and AA for the 27th."""
    return _letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""
