"""Find constraints across a table's columns: which are missing together, and which form a unique key.

A constraint holds column positions and row counts, and never a value.
"""

from __future__ import annotations

import collections
import itertools
import math
from typing import Any, Iterator, Sequence

from .._synthetic._synth_constraints import is_missing
from . import _plain
from ._profile_base import BaseProfiler, Part, Parts, Table

_SCALARS = frozenset(
    "bool int float decimal comma amount datetime date timedelta text bytes constant special none na nat".split()
)
# Beyond these sizes, meeting a constraint would slow every replay down too much.
_MAX_GAP_CELLS = 50_000_000
_MAX_KEY_ROWS = 10_000_000
_ROWS_OF_ALL_KEYS = 1_000_000
_MAX_KEYS = 8
_MAX_PATTERNS = 256
_MAX_PATTERN_ENTRIES = 4000
_SAMPLED_GAP_CELLS = 1_000_000
# For each number of columns in a key, how many candidate columns are searched.
_KEY_COLUMNS = {1: 40, 2: 40, 3: 20, 4: 10}
_QUICK_KEY_COLUMNS = 8
_MAX_COMPARED_ROWS = 2_000_000


def in_memory(names: Sequence[Any], columns: Sequence[Parts], rows: int, cells: Sequence[Sequence[Any]]) -> Table:
    """Make a table of columns that are Python's sequences."""
    available = len(cells[0]) if cells else 0
    return Table(names, columns, rows, available, lambda at, chosen: list(map(cells[at].__getitem__, chosen)))


def add(recipe: Part, profiler: BaseProfiler, table: Table) -> None:
    """Give a table's recipe its constraints, if it has any."""
    if len(table.columns) > 1 and table.available > 1:
        for find in (_gaps, _keys):
            constraint = find(profiler, table)
            if constraint:
                recipe.setdefault("constraints", []).append(constraint)


def _is_gap(part: Part) -> bool:
    if part["type"] == "special":
        return bool(part["value"] == "nan")
    return is_missing(part["value"]) if part["type"] == "constant" else part["type"] in ("none", "na", "nat")


def _present(parts: Parts) -> int:
    return sum(part["count"] for part in parts if not _is_gap(part))


def _sample(total: int, limit: int) -> Sequence[int]:
    return range(total) if total <= limit else _plain.spread(total, limit)


def _gaps(profiler: BaseProfiler, table: Table) -> Part | None:
    """Count the rows for each pattern of missing values."""
    columns = [at for at, parts in enumerate(table.columns) if 0 < _present(parts) < table.rows]
    if len(columns) < 2 or len(columns) * table.rows > _MAX_GAP_CELLS:
        return None
    rows = _sample(table.available, profiler.limit if profiler.is_quick else _SAMPLED_GAP_CELLS // len(columns) + 1)
    masks = {}
    for at in columns:
        profiler.check_time()
        masks[at] = bytes(map(is_missing, table.cells(at, rows)))
    masks = {at: mask for at, mask in masks.items() if any(mask)}
    if len(masks) < 2:
        return None
    patterns: list[Any] = []
    entries_left = _MAX_PATTERN_ENTRIES
    for mask, count in collections.Counter(zip(*masks.values())).most_common():
        # dropna() leaves the complete rows, so those are listed however few they are.
        if (len(patterns) < _MAX_PATTERNS and entries_left > 0) or not any(mask):
            patterns.append([list(itertools.compress(masks, mask)), count])
            entries_left -= sum(mask)
    return {"type": "gaps", "columns": list(masks), "rows": len(rows), "patterns": patterns}


def _levels(parts: Parts) -> int:
    """Count the distinct values that the synthetic column will have."""
    total = 0
    for part in parts:
        if part["type"] in ("constant", "special") or _is_gap(part):
            total += not _is_gap(part)
        elif "max" in part and (part.get("whole") or part["type"] == "int"):
            # Whole numbers that were too many to count are drawn at random, so some repeat.
            distinct = part.get("distinct") or part["count"] - 1
            total += min(distinct, int(part["max"] - part["min"]) // part.get("step", 1) + 1)
        else:
            total += part.get("distinct") or part["count"]
    return total


def _keys(profiler: BaseProfiler, table: Table) -> Part | None:
    """Find the sets of columns in which no two complete rows agree."""
    if table.rows > _MAX_KEY_ROWS:
        return None
    rows = _Rows(profiler, table)
    keys: list[list[int]] = []
    for candidate in _candidates(profiler, table, is_sample=len(rows.chosen) < table.rows):
        profiler.check_time()
        # The generator makes a key unique by changing a column that is in no earlier key.
        is_new = not set(candidate) <= set().union(*keys) and not any(set(key) <= set(candidate) for key in keys)
        if is_new and rows.are_unique(candidate):
            keys.append(sorted(candidate, key=lambda at: _order_in_key(table, at)))
        if len(keys) >= min(_MAX_KEYS, _ROWS_OF_ALL_KEYS // table.rows + 1) or rows.compared > 3 * _MAX_COMPARED_ROWS:
            break
    return {"type": "keys", "keys": keys} if keys else None


def _order_in_key(table: Table, at: int) -> tuple[bool, bool]:
    """The generator changes a key's last column most, so sorted columns and those with missing values come first."""
    parts = table.columns[at]
    return _present(parts) == table.rows, not any(part.get("sorted") for part in parts)


def _candidates(profiler: BaseProfiler, table: Table, is_sample: bool) -> Iterator[tuple[int, ...]]:
    """Yield possible keys: first those that the code names, then those least likely to be unique by coincidence."""
    levels = {
        at: _levels(parts) for at, parts in enumerate(table.columns) if all(part["type"] in _SCALARS for part in parts)
    }
    # A key needs no constraint if one of its synthetic columns is already unique.
    present = {at: _present(table.columns[at]) for at in levels}
    columns = [at for at, count in levels.items() if 1 < count < present[at]]
    names = {at: table.names[at] for at in columns if type(table.names[at]) is str}
    named = {at for at, name in names.items() if name in profiler.literals or name in profiler.words}
    columns.sort(key=lambda at: at not in named)
    if not profiler.has_time(0.05):
        del columns[_QUICK_KEY_COLUMNS:]
    sets = [each for size, among in _KEY_COLUMNS.items() for each in itertools.combinations(columns[:among], size)]
    capacity = {each: math.prod(map(levels.__getitem__, each)) for each in sets}
    # The probability that no two rows happen to be equal falls with the number of pairs of rows.
    chance = {each: capacity[each] / min(map(present.__getitem__, each)) ** 2 for each in sets}
    # A value that a sample has only once suggests others that it missed.
    open_ended = {at for at in columns if any(part.get("rarest") == 1 for part in table.columns[at])}
    for each in sorted(sets, key=lambda each: (not named.issuperset(each), chance[each])):
        if not is_sample or (len(each) > 1 and (capacity[each] >= table.rows or open_ended.intersection(each))):
            yield each


class _Rows:
    """Checks rows for duplicates. It tries the first few rows first, since most sets of columns repeat early."""

    def __init__(self, profiler: BaseProfiler, table: Table) -> None:
        self.chosen = _sample(table.available, profiler.limit if profiler.is_quick else _MAX_COMPARED_ROWS)
        self.compared = 0
        self._profiler, self._table = profiler, table
        self._read: dict[tuple[int, int], list[Any] | None] = {}

    def are_unique(self, columns: Sequence[int]) -> bool:
        for count in sorted({min(count, len(self.chosen)) for count in (30, 300, 5000, _MAX_COMPARED_ROWS)}):
            cells: list[Any] = [self._cells(at, count) for at in columns]
            if None in cells:
                return False
            self.compared += count
            complete = [row for row in zip(*cells) if None not in row]
            if len(set(complete)) < len(complete):
                return False
        return len(complete) > 1

    def _cells(self, at: int, count: int) -> list[Any] | None:
        """Return a column's first cells with None for the missing ones, unless comparing them could run user code."""
        if (at, count) not in self._read:
            self._profiler.check_time()
            cells = self._table.cells(at, self.chosen[:count])
            if _present(self._table.columns[at]) < self._table.rows:
                cells = [None if is_missing(cell) else cell for cell in cells]
            are_plain = all(
                _plain.library_of(kind) and _plain.kind_of(kind) in _SCALARS for kind in set(map(type, cells))
            )
            self._read[at, count] = cells if are_plain else None
        return self._read[at, count]
