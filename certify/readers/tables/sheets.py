"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from certify.errors import InputError, shown, unknown
from certify.readers.tables.grid import Grid, table_from_grid
from certify.readers.tables.header import Hints
from certify.readers.tables.numbers import is_number
from certify.readers.tables.source_file import SourceFile
from certify.readers.tables.table import Table

MOST_EMPTY_CELLS = 10_000_000
"""calamine lays out the whole rectangle that a sheet's cells span, at 32 bytes each."""
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>(?!</)')
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(file: SourceFile, sheet: str | None, hints: Hints) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with file.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            known = {s.name: s.visible for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}
            if sheet is not None and sheet not in known:
                raise unknown(f"in {file.name}, the sheet", sheet, known)
            shows = [
                name for name in known if known[name] == SheetVisibleEnum.Visible or hints.is_first_edition
            ]
            sheets, uncomputed = {}, {}
            for name in shows if sheet is None else [sheet]:
                uncomputed[name] = _UNCOMPUTED.search(xml := _sheet_xml(file, name))
                _check_extent(xml, f"{file.name}, sheet {shown(name)}")
                cells = book.get_sheet_by_name(name, load_merged_cells=False)
                sheets[name] = cells.to_python(False, preserve_errors=not hints.is_first_edition)
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError):
        raise InputError(
            f"{file.name} isn't a workbook, or is damaged or locked by a password; "
            "if it is a zip archive, unpack it"
        ) from None
    # A sheet of notes has no numbers, so it is no rival.
    filled = [name for name, rows in sheets.items() if any(type(c) in (int, float) for r in rows for c in r)]
    filled = filled or [
        name for name, rows in sheets.items() if any(is_number(str(c)) for r in rows for c in r)
    ]
    filled = filled or [name for name, rows in sheets.items() if rows]
    if len(filled) > 1:
        raise InputError(
            f"{file.name} has data on {', '.join(map(shown, filled))}; choose with sheet (--sheet)"
        )
    if filled and (formula := uncomputed[filled[0]]) and not hints.is_first_edition:
        raise InputError(
            f"{file.name}, cell {formula[1].decode()}: the formula has never been computed; "
            "open the workbook in a spreadsheet and save it"
        )
    rows = sheets[filled[0]] if filled else []
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        hints = replace(hints, decimal=".")
    written = [[_written(cell) for cell in row] for row in rows]
    return table_from_grid(Grid.of(written, range(1, len(rows) + 1), hints.name), hints)


def _sheet_xml(file: SourceFile, name: str) -> bytes:
    """Of an .xlsx file, for what calamine doesn't tell. Empty for other workbooks."""
    if file.content[:2] != b"PK":
        return b""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}[name]
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _check_extent(xml: bytes, where: str) -> None:
    letters, height, count = b"", 0, 0
    for cell in _CELL.finditer(xml):
        letters, height, count = max(letters, cell[1].rjust(3, b"@")), max(height, int(cell[2])), count + 1
    width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
    if width * height - count > MOST_EMPTY_CELLS:
        raise InputError(
            f"{where} reaches to {letters.decode().lstrip('@')}{height} with only {count:,} filled cells, and "
            f"the limit is {MOST_EMPTY_CELLS:,} empty ones; delete the cells that lie far from the table"
        )


def _written(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell)).strip()  # an error's value is its text, such as #DIV/0!
