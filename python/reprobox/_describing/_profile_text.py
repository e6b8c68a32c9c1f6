"""Recipes for text tables: their encoding and delimiter, the rows above the header, and their number formats."""

from __future__ import annotations

import codecs
import collections
import contextlib
import csv
import gzip
import itertools
import os
import re
from typing import Any, Iterable, Sequence

from .._synthetic._synth import letters
from . import _headers, _profile_constraints
from ._headers import NUMBER
from ._profile import Profiler
from ._profile_base import Part, Parts, scaled

TEXT_BYTES = 32 << 20
_MAX_TITLE_ROWS = 30
# Each pair is a thousands separator and a decimal separator.
_NUMBER_MARKS = [(",", "."), (".", ","), (" ", ","), ("\xa0", ","), ("\u202f", ","), (" ", "."), ("'", "."), ("’", ".")]
_UNIT = r"[$€£¥₹₽%]"
_AMOUNT = (
    r"(?P<prefix>({unit} ?)?)(?P<whole>-?(\d{{1,3}}({thousands}\d{{3}})+|\d+))"
    r"({point}(?P<decimals>\d+))?(?P<suffix>(\s?{unit})?)"
)


class Texts:
    """Describes the text files of one piece of code."""

    def __init__(self, profiler: Profiler, words: Iterable[str]) -> None:
        self._profiler = profiler
        self._code_words = {_headers.simplified(each) for each in (*profiler.literals, *words)} - {""}
        # A legacy encoding cannot be detected from the bytes, but the code that reads the file names it.
        named = {_text_codec(literal) for literal in profiler.literals} - {"", "utf-8", "iso8859-1"}
        self._encodings = [*sorted(named), "latin-1"]

    def lines(self, path: str) -> tuple[list[str], int, Part]:
        """Return a text file's lines or an even sample of them, the line count, and its encoding and line endings."""
        opener: Any = gzip.open if path.endswith(".gz") else open
        step = os.path.getsize(path) * (4 if path.endswith(".gz") else 1) // TEXT_BYTES + 1
        with opener(path, "rb") as file:
            start = file.read(2)
        marked = {b"\xef\xbb": "utf-8-sig", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}.get(start, "utf-8")
        for encoding in (marked, *self._encodings):
            lines, total = [], 0
            with contextlib.suppress(UnicodeError), opener(path, "rt", encoding=encoding) as file:
                for total, line in enumerate(file, 1):
                    if total <= 2 * _MAX_TITLE_ROWS or total % step == 0:
                        lines.append(line)
                if "\0" not in "".join(lines[:2]):  # UTF-16 without a BOM is also valid UTF-8
                    newline = {"newline": "\r\n"} if file.newlines == "\r\n" else {}
                    return lines, total, {"encoding": encoding, **newline}
        raise ValueError(f"{path} is no text")

    def table(self, path: str) -> Part:
        lines, total, recipe = self.lines(path)
        quoting: Any = csv.QUOTE_NONE if ".txt" in path.lower() else csv.QUOTE_MINIMAL
        csv.field_size_limit(1 << 30)
        head = [line for line in lines[:50] if line.strip() and line[0] != "#"]
        delimiter = _delimiter(head, quoting, is_csv=".csv" in path.lower())
        if all(delimiter not in line and all(map(NUMBER.fullmatch, line.split())) for line in head):
            delimiter, lines = " ", [" ".join(line.split()) for line in lines]
        rows = list(csv.reader(lines, delimiter=delimiter, quoting=quoting))
        total = total if total > len(lines) else len(rows)
        width = collections.Counter(len(row) for row in rows if row).most_common(1)[0][0]
        skipped = _title_rows(rows, width)
        recipe.update(format="table", delimiter=delimiter)
        recipe["preamble"] = [
            "#" if row[:1] and row[0].startswith("#") else delimiter.join("zq" * bool(cell) for cell in row)
            for row in rows[:skipped]
        ]
        self._profiler.note_strings(cell for row in rows[:skipped] for cell in row)
        blank = sum(not row for row in rows[skipped:])
        rows = [row for row in rows[skipped:] if row]
        recipe["header"] = self._header(rows)
        recipe["rows"] = total - skipped - blank - bool(recipe["header"])
        recipe["odd_widths"] = sorted(collections.Counter(len(row) for row in rows if len(row) != width).items())
        columns = list(itertools.islice(itertools.zip_longest(*rows, fillvalue=""), width))
        recipe["columns"] = [scaled(self._cells(column), recipe["rows"]) for column in columns]
        recipe["summary"] = f"{recipe['rows']} rows, {width} columns"
        names = [*(recipe["header"] or ()), *[None] * width]
        self._profiler.constrain(
            recipe, lambda: _profile_constraints.in_memory(names, recipe["columns"], recipe["rows"], columns)
        )
        return recipe

    def _header(self, rows: list[list[str]]) -> list[str] | None:
        """Take the header off a table's rows, and return it with made-up cells in place of those that may be data."""
        header = _headers.of_rows(rows, self._code_words)
        if header is None:
            return None
        first = rows.pop(0)
        self._profiler.headers.update(name for name in header if name)
        self._profiler.note_strings(cell for cell, name in zip(first, header) if name is None)
        made_up = [str(i) if NUMBER.fullmatch(cell) else f"zqh{letters(i)}" for i, cell in enumerate(first)]
        return [other if name is None else name for name, other in zip(header, made_up)]

    def _cells(self, cells: Any) -> Parts:
        """Describe a column of text by the types that a CSV reader would infer."""
        amounts, cells = self._amounts(cells)
        groups = collections.defaultdict(list)
        kinds = {}
        for cell in set(cells):
            number = NUMBER.fullmatch(cell)
            kinds[cell] = (
                "text" if not number else "int" if not number.lastgroup else "comma" if "," in cell else "float"
            )
        for cell in cells:
            groups[kinds[cell]].append(cell)
        parts = self._profiler.numbers("int", list(map(int, groups["int"])))
        parts += self._profiler.numbers("float", list(map(float, groups["float"])))
        commas = [float(cell.replace(",", ".")) for cell in groups["comma"]]
        parts += self._profiler.numbers("float", commas, type="comma")
        return amounts + parts + self._profiler.dates_or_text(groups["text"])

    def _amounts(self, cells: Sequence[str]) -> tuple[Parts, Sequence[str]]:
        """Describe a column's numbers if they have thousands separators or a unit, and return its other cells."""
        preview = cells[:: len(cells) // 500 + 1]
        thousands, point = max(_NUMBER_MARKS, key=lambda marks: len(_matches(preview, *marks)))
        # Unless the code passes `thousands=`, 1.234 is a fraction.
        is_declared = "thousands" in self._code_words and thousands in self._profiler.literals
        if not any(
            not NUMBER.fullmatch(m[0]) or (is_declared and thousands in m[0])
            for m in _matches(preview, thousands, point)
        ):
            return [], cells
        matches = _matches(cells, thousands, point)
        values = [float(f"{match['whole'].replace(thousands, '')}.{match['decimals'] or 0}") for match in matches]
        prefix, suffix = collections.Counter(match.group("prefix", "suffix") for match in matches).most_common(1)[0][0]
        form = {"type": "amount", "point": point, "prefix": prefix, "suffix": suffix}
        form["thousands"] = thousands * any(thousands in match["whole"] for match in matches)
        decimals = max(len(match["decimals"] or "") for match in matches)
        parts = self._profiler.numbers("float", values, **form, decimals=decimals)
        taken = {match[0] for match in matches}
        return parts, [cell for cell in cells if cell not in taken]


def _text_codec(name: str) -> str:
    """Return the canonical name of an encoding, or "" if `name` is not an encoding."""
    with contextlib.suppress(LookupError, ValueError):
        if (
            re.fullmatch(r"[\w-]{3,20}", name)
            and len("a,".encode(name)) >= 2
            and re.search(r"\d|jis|gbk|euc|mac", name.lower())
        ):
            return "" if name.isdigit() else codecs.lookup(name).name
    return ""


def _delimiter(head: list[str], quoting: Any, is_csv: bool) -> str:
    """Choose the delimiter that gives the most lines the same width. A comma loses ties, since numbers have commas."""

    def agreement(mark: str) -> float:
        widths = collections.Counter(map(len, csv.reader(head, delimiter=mark, quoting=quoting)))
        width, count = widths.most_common(1)[0]
        return count / sum(widths.values()) if width > 1 else 0

    best = max("\t;|,", key=agreement)
    if is_csv:
        return best if agreement(best) else ","
    return best if agreement(best) == 1 else "\t"  # prose has commas


def _title_rows(rows: list[list[str]], width: int) -> int:
    """Count the rows above a table. A spreadsheet pads them to its width with empty cells."""
    first = next(i for i, row in enumerate(rows) if len(row) >= width and not row[0].startswith("#"))
    for at in range(first, min(len(rows), _MAX_TITLE_ROWS)):
        if rows[at] and (rows[at][-1] or sum(map(bool, rows[at])) > max(1, width // 3)):
            return at if sum(map(bool, rows[at])) >= width - 1 else first
    return first


def _matches(cells: Sequence[str], thousands: str, point: str) -> list[re.Match[str]]:
    pattern = re.compile(_AMOUNT.format(unit=_UNIT, thousands=re.escape(thousands), point=re.escape(point)))
    return [match for match in map(pattern.fullmatch, cells) if match]
