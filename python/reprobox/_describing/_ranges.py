"""Store rounded ranges of numbers and dates in recipes, so that keys still join and time series stay regular.

A part always holds a rounded range. The real minimum and maximum stay in memory, so that the range can be rounded again
when more of the code and its inputs is known.
"""

from __future__ import annotations

import collections
import math
from typing import Any, Collection, Dict, Iterator

from . import _dates, _rounding

Part = Dict[str, Any]

#: The range of fewer values than this would nearly reveal them.
MIN_FOR_RANGE = 20
# Each new column is compared with this many earlier ones.
_RECENT = 64
_STORED = ("min", "max", "start", "keys_up_to")
_NUMBERS = ("int", "float", "decimal")
_WEEK = 7 * 86400


class Keys:
    """The values of recent columns, to find those that join."""

    def __init__(self) -> None:
        self._recent: collections.deque[tuple[Any, Any, set[Any]]] = collections.deque(maxlen=_RECENT)

    def closest(self, column: Any, kind: Any, keys: set[Any]) -> tuple[Any, int]:
        """Add a column. Return the earlier column of its kind that shares the most keys with it, and their number.

        Return (None, 0) if they share less than half of the smaller column's keys.
        """
        others = [(len(keys & seen), len(seen), other) for other, its_kind, seen in self._recent if its_kind == kind]
        self._recent.append((column, kind, keys))
        shared, distinct, other = max(others, key=lambda each: each[0], default=(0, 0, None))
        return (other, shared) if shared and shared * 2 >= min(len(keys), distinct) else (None, 0)


class Column:
    """A part's real range. Dates are counted in their steps here, and in seconds in the part."""

    def __init__(self, part: Part, low: float, high: float, seen: int, owner: int) -> None:
        """`seen` is the number of distinct values in a sample."""
        self.part, self.seen, self.owner = part, seen, owner
        self.kind: str = "number" if part["type"] in _NUMBERS else part["type"].replace("datetime", "date")
        self.step: int = part.get("step", 0)
        self.low, self.high = self.in_steps(low), self.in_steps(high)
        self.is_whole = part["type"] == "int" or "whole" in part
        self.is_float = part["type"] in ("float", "decimal")
        self.has_range = part["count"] >= MIN_FOR_RANGE
        self.is_exact = self.kind == "bool" or (self.kind == "number" and self.is_whole and _are_labels(self))
        self.may_be_tokens = False
        #: The steps between the dates of a regular series, or 0.
        self.stride = 0
        #: The column that this column's keys refer to, and how many of its keys are found there. None means all.
        self.parent: Column | None = None
        self.shared: int | None = None
        self.children: list[Column] = []
        #: The range that is stored in the part, in steps.
        self.stored: dict[str, float] = {}

    @property
    def distinct(self) -> int:
        return int(self.part.get("distinct", 0))

    @property
    def is_unique(self) -> bool:
        return self.distinct == int(self.part["count"])

    def fills(self, share: float) -> bool:
        return self.is_whole and self.distinct / (self.high - self.low + 1) >= share

    def in_steps(self, value: float) -> float:
        return round(value / self.step) if self.step else value

    def in_part(self, value: float) -> float:
        if self.step:
            return _dates.from_steps(int(value), self.step)
        return float(value) if self.is_float else int(value)


def _are_labels(column: Column) -> bool:
    """Return whether values are small counts, or indices that cover most of 0..k. Their range reveals no row."""
    low, high, seen = column.low, column.high, column.seen
    is_index = abs(low) <= 1 and high <= max(100, min(1024, 3 * seen), 1.1 * seen)
    return low < high and (is_index or max(-low, high) <= 12)


class Ranges:
    """The ranges of one piece of code's inputs."""

    def __init__(self, limits: _rounding.Limits) -> None:
        self.limits = limits
        #: The number of the recipe that new parts belong to. `changed` has the recipes in which a range has changed.
        self.owner = 0
        self.changed: set[int] = set()
        self._columns: list[Column] = []
        self._settled = 0
        self._keys = Keys()

    def add(self, part: Part, low: float, high: float, keys: Collection[Any], seen: int, in_sequence: bool) -> None:
        """Give a part its range. `keys` are its distinct values, if they were counted."""
        column = Column(part, low, high, seen, self.owner)
        column.may_be_tokens = in_sequence and column.is_whole and 0 <= low < high // 10
        if column.step and column.has_range:
            column.stride = _stride(column, keys)
        self._columns.append(column)
        self._store(column)
        if "whole" in part:
            other, shared = self._keys.closest(column, (column.kind, column.step), set(keys))
            if other is not None:
                self._join(column, other, shared)

    def keep_regular(self, parts: list[Part]) -> None:
        """Note that the dates which were just described have a frequency, such as that of business days."""
        for column in self._columns[-1:]:
            if column.step and any(part is column.part for part in parts):
                column.stride = column.stride or 1
                self._store(column)

    def note_lengths(self, recipe: Any) -> None:
        self.limits.add_lengths(set(_lengths(recipe)))

    def settle(self, everything: bool = False) -> None:
        """Round the new columns again, or all, now that their counts and the other inputs are known."""
        first, self._settled = 0 if everything else self._settled, len(self._columns)
        for at in range(max(0, first - _RECENT), self._settled):
            ids = self._columns[at]
            if ids.is_unique and ids.has_range and ids.fills(0.9):
                self._link_references(ids, self._columns[first if at < first else max(0, at - _RECENT) : at + _RECENT])
        for column in self._columns[first:]:
            if (everything or column.is_whole) and not column.is_exact:
                self._store(column)

    def _join(self, column: Column, other: Column, shared: int) -> None:
        if column.has_range and other.has_range:
            is_larger = (column.seen, column.is_unique) > (other.seen, other.is_unique)
            child, parent = (other, column) if is_larger and other.parent is None else (column, other)
            if child.is_exact and (child.fills(0.25) or parent.fills(0.25)):
                return
        elif column.has_range != other.has_range and shared * 2 >= max(column.seen, other.seen):
            child, parent = (other, column) if column.has_range else (column, other)
        else:
            return
        if child.parent is None:
            self._link(child, parent, None if shared == child.seen else shared)

    def _link_references(self, ids: Column, others: list[Column]) -> None:
        """Treat columns within the range of consecutive ids as references to them. The two samples may not overlap."""
        for other in others:
            is_within = ids.low <= other.low and other.high <= ids.high and other.distinct <= ids.distinct
            is_alike = other.is_whole and (other.kind, other.step) == (ids.kind, ids.step)
            is_free = other.parent in (None, ids) and not (other.is_exact or other.children or other is ids)
            if is_within and is_alike and is_free and other.has_range:
                self._link(other, ids, None)

    def _link(self, child: Column, parent: Column, shared: int | None) -> None:
        is_first_child = not parent.children
        if child.parent is None:
            parent.children.append(child)
        child.parent, child.shared = parent, shared
        self._store(parent if is_first_child else child)

    def _store(self, first: Column) -> None:
        """Write a column's range into its part, and then update the columns that refer to it."""
        waiting = [first]
        for column in waiting:
            stored = self._own_range(column) if column.has_range else {}
            if column.parent is not None:
                stored = _within_parent(column, stored, column.parent)
            if column.children and "start" not in stored and column.distinct <= stored["max"] - stored["min"]:
                stored["start"] = _start_for_children(column, stored)
            if stored != column.stored:
                column.stored = stored
                self.changed.add(column.owner)
                for name in _STORED:
                    column.part.pop(name, None)
                column.part.update({name: column.in_part(value) for name, value in stored.items()})
                waiting += column.children

    def _own_range(self, column: Column) -> dict[str, float]:
        low, high = column.low, column.high
        if column.is_exact:
            return {"min": low, "max": high}
        # A generated value may happen to equal a real minimum or maximum. Then widen the range by another step, which
        # looks the same as a wider real range.
        for more in ((0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (1, 2), (0, 3), (0, 0)):
            bottom, top = self._rounded(column, more)
            if not any(_is_generated(end, bottom, top, column) for end in (low, high)):
                break
        known = self.limits.dates if column.step else self.limits.numbers if column.kind == "number" else []
        in_code = list(map(column.in_steps, _rounding.between(known, column.in_part(low), column.in_part(high))))
        if column.stride:
            start = _start_of_series(column, bottom, in_code)
            return {"min": start, "max": start + high - low}
        stored = {"min": bottom, "max": top}
        if in_code and column.fills(0.5) and column.distinct > 2:
            # The code may pick rows by these values, and values that were spread over the wider range would skip them.
            middle = (in_code[0] + in_code[-1]) // 2
            stored["start"] = max(bottom, min(middle - (column.distinct - 3) // 2, top - column.distinct + 2))
        return stored

    def _rounded(self, column: Column, more: tuple[int, int]) -> list[float]:
        low, high, is_whole = column.low, column.high, column.is_whole
        if column.kind == "timedelta":
            return _rounding.round_durations(int(low), int(high), more)
        if column.step:
            ends = self.limits.round_dates(int(column.in_part(low)), int(column.in_part(high)), column.step, more)
            return list(map(column.in_steps, ends))
        bottom, top = self.limits.round_numbers(low, high, is_whole, more)
        if not is_whole and column.distinct and bottom == int(bottom):  # or its few values may all become whole
            bottom = self.limits.keep(low, bottom - 0.25, is_whole)
        if is_whole and low == 0 and high < top <= 2 * column.part["count"] and top % 100 == 0:
            top -= 1  # indices often end just below a round size
        return [bottom, _rounding.below_vocabulary_size(high, top) if column.may_be_tokens else top]


def _is_generated(value: float, bottom: float, top: float, column: Column) -> bool:
    """Return whether `value` is one of the few distinct values that the generator would spread over a range."""
    gaps, width = column.distinct - 1, top - bottom
    is_dense = column.stride or (column.is_whole and width < 4 * gaps)
    if gaps < 2 or is_dense or not bottom < value < top or width > 1e300:
        return False
    at = round((value - bottom) / width * gaps)
    level = int(bottom) + int(width) * at // gaps if column.is_whole else bottom + width * at / gaps
    return math.isclose(level, value, rel_tol=1e-6) if column.is_float else level == value


def _stride(column: Column, times: Collection[int]) -> int:
    """Return the distance between evenly spaced dates if it is a usual calendar frequency, and otherwise 0."""
    stride, rest = divmod(int(column.high - column.low), max(1, len(times) - 1))
    seconds = stride * column.step
    is_frequency = stride <= 12 if column.step == _dates.MONTH else seconds <= 86400 or seconds in (_WEEK, 2 * _WEEK)
    if len(times) < 3 or rest or not is_frequency:
        return 0
    return stride if all((column.in_steps(time) - column.low) % stride == 0 for time in times) else 0


def _start_of_series(column: Column, bottom: float, in_code: list[float]) -> float:
    """Choose where a regular series starts: at the rounded start, or near the code's dates. It cannot be stretched."""
    start, length = bottom, column.high - column.low
    if in_code and in_code[-1] > column.low:
        eighths = min(7, 8 * (in_code[-1] - column.low) // length)
        start = min(in_code[0], in_code[-1] - length * (2 * eighths + 1) // 16)
    weekday = column.low if column.stride * column.step % _WEEK == 0 else 0
    start -= (start - weekday) % column.stride
    return start - column.stride if start == column.low and start not in in_code and start != bottom else start


def _start_for_children(parent: Column, stored: dict[str, float]) -> float:
    """Choose where a column's run of consecutive keys starts: in the range of the first column that refers to it."""
    wanted = parent.children[0].stored.get("min", stored["min"]) if parent.children[0].has_range else stored["min"]
    return max(stored["min"], min(wanted, stored["max"] - parent.distinct + 1))


def _within_parent(child: Column, own: dict[str, float], parent: Column) -> dict[str, float]:
    """Fit a column to its parent's synthetic keys: the parent's two ends, and consecutive keys from its start."""
    theirs = parent.stored
    start = theirs.get("start", theirs["min"])
    if not child.has_range:  # a short lookup table takes the range of the column that refers to it
        return {"start": start, "keys_up_to": theirs["max"]}
    last = start + parent.distinct - 3 + (start == theirs["min"]) if "start" in theirs else theirs["max"]
    refers = child.shared is None and parent.is_unique and not child.is_exact
    if child.stride:
        shift = max(start - own["min"], min(0, last - own["max"])) if refers and parent.stride else 0
        return {name: value + shift for name, value in own.items()}
    if refers and not (child.distinct and (own["min"], own["max"]) == (theirs["min"], theirs["max"])):
        low, high = max(own["min"], start), min(own["max"], last)
        if high - low >= max(1, child.distinct - 1):
            return own if (low, high) == (own["min"], own["max"]) else {"min": low, "max": high}
        return dict(theirs) if child.distinct else {"min": start, "max": last}
    if child.shared is not None:  # keep the same number of unmatched keys
        start = last + 3 - child.shared
    return dict(own, start=max(own["min"], min(start, own["max"] - child.distinct + 2)))


def _lengths(recipe: Any) -> Iterator[int]:
    """Yield the numbers of rows and items, the sizes of axes and those of vocabularies."""
    if isinstance(recipe, dict):
        if "whole" in recipe or "style" in recipe:
            return
        for name, value in recipe.items():
            if name in ("rows", "vocab_size") and type(value) is int:
                yield value
            elif name == "shapes":
                yield from value[0][0] if len(value) == 1 else ()
            elif name == "tensors" and "format" in recipe:
                yield from (size for _, _, shape in value for size in shape)
            elif name == "shape" and "tensor" in recipe:
                yield from value
            elif name == "tokens" and "format" in recipe:
                yield value["count"]
            elif isinstance(value, (dict, list)):
                yield from _lengths(value)
    elif isinstance(recipe, list):
        if recipe and all(isinstance(part, dict) and type(part.get("count")) is int for part in recipe):
            yield sum(part["count"] for part in recipe)
        for item in recipe:
            yield from _lengths(item)
