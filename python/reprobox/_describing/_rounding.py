"""Round the ends of a range outwards, but never past a limit that code may depend on.

A rounded end reveals only which cell of a coarse grid the real value is in. A value on a grid line moves to the next
line, so a round value is hidden like any other. Only a value that equals a limit is unchanged.
"""

from __future__ import annotations

import bisect
import contextlib
import datetime
import math
import re
import sys
from typing import Callable, Iterable, Sequence

from . import _dates

_NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]{0,30}(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?(?!\w)")
_DATE = re.compile(r"\b((?:19|20)\d\d)(?:[-/](\d\d?)(?:[-/](\d\d?))?)?(?!\d)")
_MAX_FROM_CODE = 10_000
# Masking may remove a number this large from the code, as a card or account number.
_IDENTIFYING = 10**8
_INTEGER_LIMITS = [
    *(2**bits - 1 for bits in (7, 8, 15, 16, 31, 32, 63, 64)),
    *(2**bits for bits in (7, 15, 24, 31, 53, 63)),
    # Values that are drawn as floats overflow past these.
    2**63 - 1023,
    2**64 - 2047,
]
_FLOAT_LIMITS = [2.0**-149, 2.0**-24, 65504, 3.4028234663852886e38, sys.float_info.max]
_TYPE_LIMITS = sorted({sign * limit for limit in (0, 1, *_INTEGER_LIMITS, *_FLOAT_LIMITS) for sign in (1, -1)})
_PANDAS_SECONDS = (2**63 - 1) // 10**9
_TIME_LIMITS = [-_PANDAS_SECONDS, 0, _PANDAS_SECONDS]
_DURATION_LIMITS = [-999_999_999 * 86400, *_TIME_LIMITS, 10**9 * 86400 - 1]
# Months, hours and days.
_CALENDAR = (12, 23, 24, 28, 31)
# Weeks, minutes, days of the year and degrees.
_WHOLE_SCALES = (52, 53, 59, 90, 180, 360, 365, 366)
_SCALES = (24, 90, 180, 360)
_YEARS = (1900, 2100)
# The sizes of widely used tokenizers, which seldom appear in the code.
_VOCABULARY_SIZES = (
    21128, 28996, 30522, 32000, 32100, 32128, 49152, 49408, 50257, 50265, 51865, 105879, 119547, 128256, 151643, 250002,
    256000,
)  # fmt: skip


def above(value: float, is_whole: bool) -> float:
    """Return the next number of one significant digit."""
    return _away_from_zero(abs(value), is_whole) if value >= 0 else -_towards_zero(-value, is_whole)


def below(value: float, is_whole: bool) -> float:
    return -above(-value, is_whole)


def _to_one_digit(low: float, high: float, is_whole: bool, more: Sequence[int]) -> tuple[float, float]:
    bottom, top = below(low, is_whole), above(high, is_whole)
    if low == high:  # a range that is centered on a round constant would reveal it
        top = above(above(bottom, is_whole), is_whole)
    for _ in range(more[0]):
        bottom = below(bottom, is_whole)
    for _ in range(more[1]):
        top = above(top, is_whole)
    return bottom, top


def _away_from_zero(size: float, is_whole: bool) -> float:
    if not is_whole:  # the margin is for narrow floats, in which 0.1 is a little more or less than 0.1
        return min(_first_digit(min(size * 1.01, sys.float_info.max), 1), sys.float_info.max)
    unit = _unit(int(size))
    return (int(size) // unit + 1) * unit


def _towards_zero(size: float, is_whole: bool) -> float:
    if not is_whole:
        return _first_digit(size * 0.99, 0)
    unit = _unit(int(size) - 1)
    return (int(size) - 1) // unit * unit


def _unit(size: int) -> int:
    """A unit of 1 would hide nothing."""
    return max(5, int(10 ** (len(str(size)) - 1)))


def _first_digit(size: float, plus: int) -> float:
    digits, _, exponent = f"{size:e}".partition("e")
    return float(f"{int(digits[0]) + plus}e{exponent}")


def _just_past(limit: float, side: int, is_whole: bool) -> float:
    """Return a number just above a limit for side 1, and just below it for -1."""
    if is_whole:
        return side * (math.floor(side * limit) + 1)
    return float(f"{limit + side * 10.0 ** (math.floor(math.log10(abs(limit) or 1)) - 6):.12g}")


def _clamped(value: float, end: float, limits: Sequence[float], beside: Callable[[float, int], float]) -> float:
    """Move a rounded end back until it is on the same side of each limit as the value is."""
    side = -1 if end > value else 1
    at = bisect.bisect_left(limits, value) if end > value else bisect.bisect_right(limits, value) - 1
    if not 0 <= at < len(limits) or side * limits[at] < side * end:
        return end
    near = beside(limits[at], side)
    return near if side * near <= side * value else limits[at]


class Limits:
    """Numbers that are not private: those that appear in the code, and the lengths of its inputs."""

    def __init__(self) -> None:
        self.numbers: list[float] = []
        #: In seconds since 1970.
        self.dates: list[int] = []
        self._lengths: list[int] = []

    def add_from_code(self, code: str) -> None:
        for text in set(_NUMBER.findall(code)[: max(0, _MAX_FROM_CODE - len(self.numbers))]):
            number = float(text.replace("_", ""))
            if number < _IDENTIFYING or number == float(f"{number:.3g}"):
                _insert(self.numbers, (number, -number))
        for year, month, day in set(_DATE.findall(code)[: max(0, _MAX_FROM_CODE - len(self.dates))]):
            with contextlib.suppress(ValueError):
                _insert(self.dates, [_dates.midnight(int(year), int(month or 1), int(day or 1))])

    def add_lengths(self, lengths: Iterable[int]) -> None:
        _insert(self._lengths, lengths)

    def is_in_code(self, number: float) -> bool:
        return bool(between(self.numbers, number, number))

    def keep(self, value: float, end: float, is_whole: bool) -> float:
        """Limit `end` so that it fits the same types as `value`, and compares the same way with the code's numbers."""
        for limits in (_TYPE_LIMITS, self.numbers):
            end = _clamped(value, end, limits, lambda limit, side: _just_past(limit, side, is_whole))
        return int(end) if is_whole else end

    def round_numbers(self, low: float, high: float, is_whole: bool, more: Sequence[int]) -> list[float]:
        """Round a range to one digit, or years to decades. `more` has the number of further steps for each end."""
        if is_whole and _YEARS[0] < low < high < _YEARS[-1]:
            bottom, top = ((low - 1) // 10 - more[0]) * 10, (high // 10 + 1 + more[1]) * 10
        else:
            bottom, top = _to_one_digit(low, high, is_whole and (type(high) is int or max(-low, high) <= 2048), more)
            bottom = max(bottom, _YEARS[0]) if is_whole and low > _YEARS[0] else bottom
        if low < high:
            bottom, top = -_on_scale(-high, -low, -bottom, is_whole), _on_scale(low, high, top, is_whole)
        if is_whole:
            top = _clamped(high, top, self._lengths, lambda length, _: length - 1)
        return [self.keep(low, bottom, is_whole), self.keep(high, top, is_whole)]

    def round_dates(self, low: int, high: int, step: int, more: Sequence[int]) -> list[float]:
        """Round a range to the first and the last day of a year."""
        first, last_day = _dates.year(low - 1), 1 if step == _dates.MONTH else 31
        last = first + 1 if low == high else _dates.year(high)
        last += high >= _dates.midnight(min(last, datetime.MAXYEAR), 12, last_day)
        first, last = max(first - more[0], datetime.MINYEAR), min(last + more[1], datetime.MAXYEAR)
        ends: list[float] = [_dates.midnight(first, 1, 1), max(high, _dates.midnight(last, 12, last_day))]
        for limits in (_TIME_LIMITS, self.dates):
            ends = [
                _clamped(value, end, limits, lambda limit, side: _dates.next_step(int(limit), side, step))
                for value, end in zip((low, high), ends)
            ]
        return ends


def round_durations(low: int, high: int, more: Sequence[int]) -> list[float]:
    ends = zip((low, high), _to_one_digit(low, high, True, more))
    return [_clamped(value, end, _DURATION_LIMITS, lambda limit, side: limit + side) for value, end in ends]


def below_vocabulary_size(high: float, top: float) -> float:
    return min([top, *(size - 1 for size in _VOCABULARY_SIZES if high < size)])


def _on_scale(low: float, high: float, top: float, is_whole: bool) -> float:
    """Limit `top` to the end of a calendar or compass scale. An age of 90 or a height of 180 is on no such scale."""
    scales = _WHOLE_SCALES if is_whole else _SCALES
    ends = [end for end in scales if high < end or (high == end and low <= end / 10)]
    return min([top, *ends, *(end for end in _CALENDAR if is_whole and high <= end)])


def between(ordered: Sequence[float], low: float, high: float) -> Sequence[float]:
    return ordered[bisect.bisect_left(ordered, low) : bisect.bisect_right(ordered, high)]


def _insert(ordered: list[int] | list[float], numbers: Iterable[float]) -> None:
    for number in numbers:
        if not between(ordered, number, number):
            bisect.insort(ordered, number)  # type: ignore[misc]
