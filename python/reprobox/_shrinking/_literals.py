"""Render data as a person would type it: a few rows of plain values, or one seeded line of numpy."""

from __future__ import annotations

import abc
import datetime
import decimal
import json
import math
import pathlib
import re
import sys
from typing import Any, Container, NamedTuple, Sequence

from .._synthetic._synth import letters

ALIASES = {
    "numpy": "np", "pandas": "pd", "polars": "pl", "tensorflow": "tf", "jax.numpy": "jnp", "networkx": "nx",
    "seaborn": "sns", "xarray": "xr", "matplotlib.pyplot": "plt", "pyarrow": "pa", "dask.dataframe": "dd",
}  # fmt: skip
# A short list is more often an option, such as a shape or some columns' names, than data.
_MAX_OPTIONS = 6
_MAX_TYPED_VALUES = 24
_MAX_EXACT_VALUES = 200
_MAX_COLUMNS = 12
_MAX_ROWS_READ = 10_000
_MAX_TEXT = 2000
_SMALL_NUMBER = 10
_OPTION = re.compile(r"\w{0,40}|[\w.%<>=+*/:,-]{0,12}")
MISSING = re.compile(r"(?i)|n/?a|nan|null|none|true|false|[-?.]+")
#: Matches a word in synthetic data.
MADE_UP = re.compile(r"\bzq[a-z]*|\b[a-y]{1,3}z+\b")
_DATA_LIBRARIES = ("numpy", "pandas", "polars", "torch", "tensorflow", "jax", "jaxlib", "scipy")


class Style(NamedTuple):
    #: How many rows to keep, or None for all.
    rows: int | None
    #: Keep only the columns that the code names, cut an array's other dimensions too, and replace long texts.
    is_minimal: bool = False
    #: Keep the real values instead of 1, 2 and "a".
    is_exact: bool = False

    @property
    def is_whole(self) -> bool:
        return self.is_exact and self.rows is None


#: The simplest first.
STYLES = (Style(2, is_minimal=True), Style(10), Style(None), Style(10, is_exact=True), Style(None, is_exact=True))


class CannotRender(Exception):
    pass


def is_data(value: Any) -> bool:
    kind = type(value)
    if kind in (list, tuple, dict):
        return True
    is_array = kind.__module__.partition(".")[0] in _DATA_LIBRARIES and hasattr(kind, "shape")
    return is_array and (hasattr(kind, "dtype") or kind.__name__ == "DataFrame") and "Variable" not in kind.__name__


def pick_rows(columns: Sequence[Sequence[Any]], count: int | None, named: Container[str] = ()) -> list[int]:
    """Return the indexes of `count` rows. Prefer rows that add a string in `named` or a new kind of value."""
    length = len(columns[0]) if columns else 0
    if count is None or length <= count:
        return list(range(length))

    def kind(value: Any) -> str:
        return value if isinstance(value, str) and value in named else _kind(value)

    picked: dict[int, None] = {}
    # The last rows repeat earlier values, as groups and classes do.
    for describe, limit in ((kind, count), (repr, max(2, count // 2))):
        seen = {(at, describe(column[row])) for row in picked for at, column in enumerate(columns)}
        for row in range(length):
            new = {(at, describe(column[row])) for at, column in enumerate(columns)} - seen
            if new and len(picked) < limit:
                picked[row], seen = None, seen | new
    for row in range(length):
        if len(picked) < count:
            picked[row] = None
    return sorted(picked)


def _kind(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return value if isinstance(value, str) and MISSING.fullmatch(value) else type(value).__name__


class BaseRenderer(abc.ABC):
    """Renders Python's own types. `_arrays.Renderer` adds the types of libraries."""

    def __init__(self, style: Style, code: str, allowed: str | None = None) -> None:
        """Keep the strings and columns that `code` names.

        If `allowed` is given, replace each string or number that does not occur in it, except small numbers.
        """
        if style.is_exact and allowed is not None:
            raise CannotRender
        self.style, self._allowed = style, allowed
        self.named = {*re.findall(r"\w+", code), *(a or b for a, b in re.findall(r"'([^'\n]*)'|\"([^\"\n]*)\"", code))}
        self.imports: set[str] = set()
        self._made_up: dict[str, str] = {}

    def module(self, name: str) -> str:
        self.imports.add(f"import {name} as {ALIASES[name]}" if name in ALIASES else f"import {name}")
        return ALIASES.get(name, name)

    @abc.abstractmethod
    def library_value(self, value: Any) -> str:
        """Return source for a numpy, pandas, polars, scipy or tensor value, or "" for any other value."""

    def other(self, _value: Any) -> str:
        raise CannotRender

    def render(self, value: Any) -> str:
        kind = type(value)
        if value is None or value is ... or kind is bool:
            return "..." if value is ... else repr(value)
        if kind in (int, float, complex):
            return self._number(value)
        if kind in (str, bytes):
            return self._text(value)
        if kind in (list, tuple, set, frozenset, dict):
            return self._container(value)
        if kind in (slice, range):
            return f"{kind.__name__}({', '.join(map(self.render, (value.start, value.stop, value.step)))})"
        if isinstance(value, pathlib.PurePath):
            return f"{self.module('pathlib')}.Path({self.render(str(value))})"
        if kind is decimal.Decimal:
            return f'{self.module("decimal")}.Decimal("{self._number(float(value))}")'
        if kind in (datetime.date, datetime.datetime, datetime.timedelta, datetime.time):
            self.module("datetime")
            return repr(value if self._allowed is None else _plain_time(value, 0))
        return self.library_value(value) or self.other(value)

    def _number(self, value: Any) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if self._allowed is not None and repr(value) not in self._allowed and not _is_small(value):
            return repr(type(value)(_SMALL_NUMBER))
        return repr(value)

    def _text(self, value: Any) -> str:
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        is_private = self._allowed is not None and text not in self._allowed and text not in self._made_up.values()
        if is_private or (self.style.is_minimal and not _OPTION.fullmatch(text) and text not in self.named):
            text = self._made_up.setdefault(text, letters(len(self._made_up)))
        if len(text) > _MAX_TEXT:
            raise CannotRender
        if isinstance(value, bytes):
            return repr(text.encode("latin-1"))
        return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)

    def _container(self, value: Any) -> str:
        items = list(value.items()) if type(value) is dict else list(value)
        if type(value) is dict:
            texts = [f"{self.render(key)}: {self.render(item)}" for key, item in self._limited(items)]
            return "{" + ", ".join(texts) + "}"
        if len(items) > _MAX_OPTIONS and not self.style.is_whole:
            few = self.simplified([items[at] for at in pick_rows([items[:_MAX_ROWS_READ]], self.style.rows or 2)])
            text = self.as_list(few)
            if self.style.rows is None:
                text = (
                    f"{text} * {len(items) // 2}" if len(items) % 2 == 0 else f"({text} * {len(items)})[:{len(items)}]"
                )
        else:
            text = self.as_list(self._limited(items))
        if type(value) is tuple and text.endswith("]") and text.startswith("["):
            return f"({text[1:-1]}{',' * (len(items) == 1)})"
        return text if type(value) is list else f"{type(value).__name__}({text})"

    def _limited(self, items: list[Any]) -> list[Any]:
        if len(items) > _MAX_EXACT_VALUES:
            raise CannotRender
        return items

    def as_list(self, items: list[Any]) -> str:
        return (
            "["
            + ", ".join(
                self.as_list(i) if type(i) is list and len(i) <= _MAX_OPTIONS else self.render(i) for i in items
            )
            + "]"
        )

    def is_written_out(self, count: int) -> bool:
        """Return whether `count` values are written out instead of generated."""
        if self.style.is_exact and count > _MAX_EXACT_VALUES:
            raise CannotRender
        return self.style.is_exact or count <= _MAX_TYPED_VALUES

    def columns_to_keep(self, names: list[Any], dtypes: list[str]) -> list[int]:
        """Return the indexes of the columns to keep: the named ones, those plus one of each dtype, or all."""
        kept = [at for at, name in enumerate(names) if str(name) in self.named]
        if self.style.is_minimal and kept:
            return kept
        if self.style.is_minimal or (self.style.rows and len(names) > _MAX_COLUMNS):
            return sorted({*kept, *(dtypes.index(dtype) for dtype in dtypes)})
        return list(range(len(names)))

    def simplified(self, values: list[Any]) -> list[Any]:
        """Replace values with simple ones, preserving which are equal, missing, zero or negative."""
        if self.style.is_exact:
            return values
        numbers = sorted({abs(v) for v in values if type(v) in (int, float) and math.isfinite(v) and v})
        others = list(dict.fromkeys(repr(value) for value in values if type(value) not in (int, float)))
        keeps_numbers = all(map(_is_small, numbers))
        plain = []
        for value in values:
            kind = type(value)
            if kind in (int, float) and abs(value) in numbers and not keeps_numbers:
                size = numbers.index(abs(value)) + (1 if value == int(value) else 0.5)
                plain.append(kind(math.copysign(size, value)))
            elif kind is str and value not in self.named and not MISSING.fullmatch(value):
                plain.append(_plain_text(value, others.index(repr(value))))
            elif kind is list:
                plain.append(self.simplified(value))
            elif isinstance(value, (datetime.date, datetime.timedelta)) and value is not _not_a_time():
                plain.append(_plain_time(value, others.index(repr(value))))
            else:
                plain.append(value)
        return plain


def _is_small(number: Any) -> bool:
    return bool(abs(number) < _SMALL_NUMBER and abs(number) == round(abs(number), 1))


def _not_a_time() -> Any:
    return getattr(sys.modules.get("pandas"), "NaT", None)


def _plain_text(text: str, number: int) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?", text):
        return str(datetime.date(2020, 1, 1) + datetime.timedelta(number))
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return f"{number + 1}{'.5' * ('.' in text)}"
    return letters(number) if " " not in text else f"{letters(number) * 2} {letters(number + 1) * 2}"


def _plain_time(value: Any, number: int) -> Any:
    if isinstance(value, datetime.timedelta):
        return datetime.timedelta(number + 1)
    if isinstance(value, datetime.time):
        return datetime.time(number % 24)
    start = datetime.datetime(2020, 1, 1) if isinstance(value, datetime.datetime) else datetime.date(2020, 1, 1)
    return start + datetime.timedelta(number)
