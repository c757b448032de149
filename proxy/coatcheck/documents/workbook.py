"""Reads xlsx. A number is written in full, with the zeros and separators that make it an id or a phone."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, partial
from xml.etree.ElementTree import Element

from coatcheck.documents.archive import Archive, as_sheet, attribute
from coatcheck.documents.jobs import Opened, counted

_BUILT_IN = {
    **dict.fromkeys((9, 10), "%"),
    **dict.fromkeys((14, 15, 16, 17, 22, *range(27, 37), *range(50, 59)), "d"),
    **dict.fromkeys((18, 19, 20, 21, 45, 46, 47), "h"),
}
_DECORATION = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^]]*\]')
_PICTURE = re.compile(r"[+(\d# ][\d#() /-]*0")  # 00000000000, 00-000, (###) ###-0000
_ESCAPE = re.compile(r"_x(00[0-9A-F]{2})_")
Format = Callable[[str], str]


def _number(text: str) -> str:
    """Past 15 digits, a fraction holds only the noise of binary numbers."""
    if text.isdigit():
        return text
    number = float(text)
    return str(int(number)) if number.is_integer() and abs(number) < 1e17 else f"{number:.15g}"


def _percent(text: str) -> str:
    return f"{float(text) * 100:.13g}%"


def _date(epoch: datetime, text: str) -> str:
    with suppress(OverflowError):
        return str(epoch + timedelta(seconds=round(float(text) * 86400))).removesuffix(" 00:00:00")
    return _number(text)


def _time(epoch: datetime, text: str) -> str:
    if not 0 <= float(text) < 1000:  # a moment, of which only the time is shown
        return _date(epoch, text)
    minutes, seconds = divmod(round(float(text) * 86400), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def _pictured(picture: str, text: str) -> str:
    if not (text := _number(text)).isdigit():
        return text
    digits = list(text.zfill(picture.count("0")))
    filled = [(digits.pop() if digits else "") if sign in "0#" else sign for sign in reversed(picture)]
    return "".join([*digits, *reversed(filled)]).strip()


def _format(code: str, epoch: datetime) -> Format:
    code = code.partition(";")[0]
    signs = _DECORATION.sub("", code).lower().replace("general", "")
    if "d" in signs or "y" in signs:
        return partial(_date, epoch)
    if "h" in signs or "s" in signs:
        return partial(_time, epoch)
    picture = re.sub(r'["\\]', "", code)
    return (
        _percent if "%" in signs else partial(_pictured, picture) if _PICTURE.fullmatch(picture) else _number
    )


def _formats(archive: Archive, epoch: datetime) -> dict[str, Format]:
    """By the number of a cell's style."""
    found = {}
    for styles in archive.parts_of(archive.main(), "styles"):
        codes = _BUILT_IN | {
            int(f.get("numFmtId", 0)): f.get("formatCode", "") for f in styles.iterfind("numFmts/*")
        }
        for number, style in enumerate(styles.iterfind("cellXfs/xf")):
            found[str(number)] = _format(codes.get(int(style.get("numFmtId", 0)), ""), epoch)
    return found


def _string(element: Element) -> str:
    text = "".join([run.findtext("t", "") for run in (element, *element.findall("r"))])
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters[:3]))) - 1


def _rows(sheet: Element, strings: list[str], formats: dict[str, Format]) -> Iterator[list[str]]:
    for row in sheet.iter("row"):
        cells: list[str] = []
        for cell in row:
            kind, value = cell.get("t", "n"), cell.findtext("v")
            if kind == "inlineStr":
                value = "".join(map(_string, cell))
            elif not value:  # a program that does not calculate leaves only the formula
                value = (formula := cell.findtext("f")) and f"={formula}"
            elif kind == "s":
                value = strings[int(value)]
            elif kind == "n":
                value = formats.get(cell.get("s", "0"), _number)(value)
            elif kind == "b":
                value = "TRUE" if value == "1" else "FALSE"
            if value:
                cells += [""] * (_column(cell.get("r", "").rstrip("0123456789")) - len(cells))
            if value or "r" not in cell.attrib:
                cells.append(value or "")
        yield cells


def read(archive: Archive) -> Opened:
    book, related = archive.part(archive.main()), archive.related(archive.main())
    from_1904 = any(each.get("date1904") in ("1", "true") for each in book.iter("workbookPr"))
    formats = _formats(archive, datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30))
    strings = [_string(each) for part in archive.parts_of(archive.main(), "sharedStrings") for each in part]
    sheets, left_out = [], Counter[str]()
    for entry in book.iter("sheet"):
        if entry.get("state", "visible") != "visible":
            left_out["hidden sheet"] += 1
            continue
        name = related[attribute(entry, "id")][1]
        sheet = archive.part(name)
        sheets.append(as_sheet(entry.get("name", ""), _rows(sheet, strings, formats)))
        left_out["formula"] += sum(1 for _ in sheet.iter("f"))
        left_out["comment"] += sum(
            len(part.findall("*/comment")) for part in archive.parts_of(name, "comments")
        )
        left_out["figure"] += sum(map(len, archive.parts_of(name, "drawing")))
    return Opened(
        "a workbook", "".join(sheets), [each for noun, n in left_out.items() for each in counted(n, noun)]
    )
