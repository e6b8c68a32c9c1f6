"""The state and helpers that the profiler shares with the modules that describe arrays and find constraints."""

from __future__ import annotations

import abc
import collections
import math
import os
import time
from typing import Any, Callable, Container, Dict, Iterable, List, NamedTuple, Sequence

from . import _dates, _ranges, _rounding

#: One part of a recipe. It describes the values of one type in a column, a list or an array.
Part = Dict[str, Any]
Parts = List[Part]

_MAX_STRINGS = 2_000_000
_MAX_QUICK_STRINGS = 20_000


class TooSlow(Exception):
    """A quick description has run out of time."""


def scaled(parts: Parts, total: int) -> Parts:
    """Scale the counts of a sample up to `total`."""
    seen = sum(part["count"] for part in parts)
    if 0 < seen < total:
        counts = [part["count"] * total // seen for part in parts]
        counts[counts.index(max(counts))] += total - sum(counts)
        for part, count in zip(parts, counts):
            _stretch(part, count)
    return parts


def _stretch(part: Part, count: int) -> None:
    """Set a part's count, with those of its columns if it is a list of records."""
    if part.get("distinct") == part["count"] > 1:
        part["distinct"] = count
    if part["type"] == "record":
        _stretch(part["of"], count)
    elif part["type"] in ("dict", "list", "tuple") and part["count"]:
        for column in part.get("places") or [parts for _, parts in part.get("fields", ())]:
            scaled(column, sum(each["count"] for each in column) * count // part["count"])
    part["count"] = count


class Table(NamedTuple):
    """A table whose columns have been described."""

    names: Sequence[Any]
    columns: Sequence[Parts]
    #: How many rows the table has, and how many of them can be read.
    rows: int
    available: int
    #: Returns a column's cells in the given rows.
    cells: Callable[[int, Sequence[int]], list[Any]]


class BaseProfiler(abc.ABC):
    """Keeps the time and sample limits and what has been seen so far, and describes numbers."""

    def __init__(
        self, literals: Iterable[str], words: Container[str], limit: int, limits: _rounding.Limits | None = None
    ) -> None:
        """Sample at most about `limit` objects in a column. `literals`, `words` and `limits` come from the code."""
        self.literals, self.words = set(literals), words
        self.limit = limit
        #: The `time.thread_time` at which to give up. If it is set, the description is quick and uses only samples.
        self.deadline: float | None = None
        #: Strings that were seen in the data and are in no recipe.
        self.strings: set[str] = set()
        #: The field names that are in a recipe because they come from a table's header or schema.
        self.headers: set[str] = set()
        self.pools = 0
        self.ranges = _ranges.Ranges(limits or _rounding.Limits())
        self._keys = _ranges.Keys()
        self._above: list[str] = []
        self._tables: list[tuple[Part, Callable[[], Table]]] | None = None

    @property
    def is_quick(self) -> bool:
        return self.deadline is not None

    def has_time(self, seconds: float) -> bool:
        return self.deadline is None or time.thread_time() + seconds <= self.deadline

    def check_time(self) -> None:
        if not self.has_time(0):
            raise TooSlow

    def constrain(self, recipe: Part, table: Callable[[], Table]) -> None:
        if self._tables is not None:
            self._tables.append((recipe, table))

    def note_strings(self, strings: Iterable[str]) -> None:
        if self.is_quick and len(self.strings) < _MAX_QUICK_STRINGS:
            self.strings.update(each[:200] for each in strings)
        elif not self.is_quick and len(self.strings) < _MAX_STRINGS:
            self.strings.update(strings)

    def write_strings(self, path: str) -> None:
        """Write the strings that were seen, so that capture can find out whether a message quotes one."""
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
            file.writelines(f"{each}\n" for each in self.strings)

    @abc.abstractmethod
    def parts(self, values: Sequence[Any]) -> Parts:
        """Describe values of any types: a column, a list's items, or a single value in a list."""

    def numbers(self, kind: str, values: list[Any], **form: Any) -> Parts:
        """Describe numbers or times. `form` has the recipe's fields for their format."""
        finite = [value for value in values if math.isfinite(value)] if kind in ("float", "decimal") else values
        odd = collections.Counter(str(value) for value in values if len(finite) < len(values) and value - value != 0)
        parts: Parts = [{"type": "special", "count": count, "value": name} for name, count in odd.items()]
        if finite:
            counts = collections.Counter(finite)
            parts.append(self.number_part(kind, len(finite), min(counts), max(counts), counts, len(counts)))
            parts[-1].update(form)
            if len(counts) > 2 and finite == sorted(finite):
                parts[-1]["sorted"] = True
        return parts

    def number_part(self, kind: str, count: int, low: float, high: float, counts: dict[Any, int], seen: int) -> Part:
        """Describe finite numbers. A sample had `seen` distinct values. `counts` is empty if there are too many."""
        part: Part = {"type": kind, "count": count}
        whole = bool(counts) and all(value == int(value) for value in counts)
        if whole or 0 < len(counts) <= count // 2:
            part.update(distinct=len(counts), rarest=min(counts.values()))
        if kind in ("datetime", "date"):
            part["step"] = _dates.step(counts)
        if whole and kind != "bool":
            part["whole"] = True
        self.ranges.add(part, low, high, counts, seen, in_sequence=self._above[-1:] in (["array"], ["list"]))
        return part
