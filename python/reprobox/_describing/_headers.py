"""Separate a table's field names from its data. Names are stored in the bundle, so a name needs evidence."""

from __future__ import annotations

import collections
import re
from typing import Any, Container, Sequence

NUMBER = re.compile(r" *[-+]?(?:\d+(?P<point>[.,]\d*)?|(?P<bare>\.\d+))(?P<power>[eE][-+]?\d{1,2})? *")
_AMOUNT = re.compile(r"[$€£¥₹₽]? ?-?\d+([,.'’\s]\d{3})*([.,]\d+)?\s?[$€£¥₹₽%]?")
_NOT_A_NAME = re.compile(r"\S@\S|://|\d{5}|^[\W\d]+$|^.{65}|^(?i:n/?a|nan|null|none|true|false)$")
_PARAMETER = re.compile(
    r"(^|[._/])(weights?|bias|kernel|gamma|beta|scales?|embeddings?|running_(mean|var)|num_batches_tracked|[wWb]\d*)"
    r"(_\w+|:\d+)?$"
)
_FIELD = re.compile(r"_?[a-z]+([A-Z_][a-z]+)*_?\d?")
_MIN_PIVOTED = 5


def simplified(name: str) -> str:
    """Drop letter case and separators, which code often changes before it refers to a name."""
    return re.sub(r"[\W_]+", "", name.lower())


def of_rows(rows: Sequence[Sequence[str]], code_words: Container[str]) -> list[str | None] | None:
    """Return the first row with None for each cell that may be data, or None if the whole row may be data.

    `code_words` has the words in the user's code, after `simplified`.
    """
    first, rest = rows[0], rows[1:200]
    if [name for name in first if name] == [str(i) for i in range(len(first) - (first[0] == ""))]:
        return list(first) if len(first) > 2 else None
    columns = [[row[i] for row in rest if i < len(row)] for i in range(len(first))]
    names = [(name, column) for name, column in zip(first, columns) if name]
    if any(name in column and not NUMBER.fullmatch(name) for name, column in names):
        return None
    over_numbers = 0 if any(_NOT_A_NAME.search(name) for name, _ in names) else sum(_are_numbers(c) for _, c in names)
    if not any(map(_is_number, rest[0] if rest else ())):  # it may be a title above the header
        over_numbers = 0
    cells = {cell for row in rest for cell in row}
    cells.update(_pivoted([name for name, column in names if _are_numbers(column)]))
    # One word in a column of numbers may be a dirty value, and the rest of its row a record.
    header: list[str | None] = []
    for name, column in zip(first, columns):
        is_real = name not in cells and (over_numbers > 1 or (over_numbers == 1 and not _resembles(name, column)))
        header.append(name if is_real or not name or simplified(name) in code_words else None)
    return header if any(name and not NUMBER.fullmatch(name) for name in header) else None


def of_text_reader(frame: Any, names: list[Any]) -> list[str]:
    """Return the column names of a table that was read from text, unless they may be its first record."""
    are_names = all(type(name) is str and not _NOT_A_NAME.search(name) for name in names)
    if not are_names or sum(dtype.kind in "iuf" for dtype in frame.dtypes) < 2:
        return []
    # A distance matrix has the same names as row labels, and those are data.
    side = {each for each in (*frame.index[:200].tolist(), *frame.iloc[:200, 0].tolist()) if type(each) is str}
    side.update(_pivoted([name for name, dtype in zip(names, frame.dtypes) if dtype.kind in "iuf"]))
    return [name for name in names if name not in side]


def _pivoted(names: list[str]) -> list[str]:
    """Return the names of numeric columns if most are sorted proper names, as in a table pivoted by person."""
    proper = [name for name in names if name.istitle() or not name.isascii()]
    in_order = sum(a < b for a, b in zip(proper, proper[1:])) >= len(proper) - 2
    return proper if len(proper) >= max(_MIN_PIVOTED, len(names) - 2) and in_order else []


def may_be_value(name: str) -> bool:
    """Return whether a column name looks like an email address, a URL, a date or a long number, as after a pivot."""
    return re.search(r"\S@\S|://|\d{5}|^[\W\d]{4,}$", name) is not None


def of_records(keys: Sequence[str], kinds: Sequence[str]) -> bool:
    """Return whether the keys that records share are field names. Keys that are data have values of one type."""
    return len(set(kinds)) > 1 and all(_FIELD.fullmatch(key) for key in keys)


def of_parameters(names: Sequence[str]) -> bool:
    """Return whether tensor names are those of a model's parameters. Other names may identify people."""
    is_a_model = sum(_PARAMETER.search(name) is not None for name in names) * 2 >= max(1, len(names))
    return is_a_model and all(re.fullmatch(r"[\w./:-]+", name) for name in names)


def _are_numbers(column: list[str]) -> bool:
    return sum(map(_is_number, column)) * 2 > len(column)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _AMOUNT.fullmatch(cell))


def _resembles(cell: str, column: list[str]) -> bool:
    def form(text: str) -> tuple[bool, bool, bool]:
        return text[:1].isupper(), any(map(str.isalpha, text)), any(map(str.isdigit, text))

    return collections.Counter(map(form, column))[form(cell)] * 4 > len(column)
