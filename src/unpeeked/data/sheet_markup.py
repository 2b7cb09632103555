"""The two things that calamine does not tell, read from a workbook's own XML."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.reading import check_bytes, check_cells

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
# A formula whose result is the empty text has the type "str".
_BARE_FORMULA = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def check_extent(file: Path) -> None:
    """calamine makes room for the whole rectangle, so one far cell could take all the memory."""
    with zipfile.ZipFile(file) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), file)
        for name in (name for name in archive.namelist() if name.endswith(".xml")):
            columns, rows = set(), 0
            for cell in _FILLED_CELL.finditer(archive.read(name)):
                columns.add(cell[1])
                rows = max(rows, int(cell[2]))
            check_cells(rows * max(map(_column_number, columns), default=0), file.name)


def refuse_formulas_without_values(file: Path, title: str) -> None:
    """A workbook that a script wrote holds formulas but not their results, which look empty."""
    with zipfile.ZipFile(file) as archive:
        found = _BARE_FORMULA.search(archive.read(_part_of(archive, title)))
    if found:
        raise UnpeekedError(
            f"In {file}, the formula in {found[1].decode()} has no stored result. Open the "
            "workbook in a spreadsheet program and save it."
        )


def _part_of(archive: zipfile.ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {s.get("name"): v for s in sheets for name, v in s.items() if name.endswith("}id")}
    target = {link.get("Id"): link.attrib["Target"] for link in links}[ids[title]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
