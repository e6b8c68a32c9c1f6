"""Recognize dates that are written as text, and convert between seconds and steps such as days or months."""

from __future__ import annotations

import contextlib
import datetime
import re
from typing import Collection, Iterable

from ._plain import seconds

#: An average month in seconds. As a step, it means the first day of each month.
MONTH = 2_629_746
_FORMATS = [
    day + clock
    for day in ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%Y-%m")
    for clock in ("", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", " %H:%M", " %H:%M:%S.%f", "T%H:%M:%S.%f")
]
_START = re.compile(r"\d{4}[-/]\d|\d\d?[-/. ]+\w{1,9}[-/. ]+\d{4}")
_EPOCH = datetime.date(1970, 1, 1)


def may_be_date(cell: str) -> bool:
    return _START.match(cell) is not None


def parse(cells: Iterable[str]) -> tuple[str, dict[str, int]]:
    """Return the format that fits the most cells, and the seconds of each cell that it fits."""
    distinct = sorted(filter(may_be_date, set(cells)))
    preview = distinct[:: len(distinct) // 20 + 1]
    best = max(_FORMATS, key=lambda form: len(_times(preview, form)))
    return best, _times(distinct, best) if _times(preview, best) else {}


def step(times: Collection[int]) -> int:
    """Return the largest of a month, a day, an hour, a minute and a second that every time is a multiple of."""
    unit = next(unit for unit in (86400, 3600, 60, 1) if all(time % unit == 0 for time in times))
    are_months = unit == 86400 and all((_EPOCH + datetime.timedelta(seconds=time)).day == 1 for time in times)
    return MONTH if are_months and len(times) > 1 else unit


def midnight(year: int, month: int, day: int) -> int:
    return (datetime.date(year, month, day) - _EPOCH).days * 86400


def year(time: int) -> int:
    return datetime.date.fromordinal(max(1, _EPOCH.toordinal() + time // 86400)).year


def from_steps(steps: int, step: int) -> int:
    """Convert steps since 1970 to seconds, but to no earlier than the first date that Python supports."""
    if step == MONTH:
        return midnight(min(max(1, 1970 + steps // 12), datetime.MAXYEAR), steps % 12 + 1, 1)
    return max(steps * step, midnight(1, 1, 1))


def next_step(time: int, side: int, step: int) -> int:
    """Return the nearest multiple of `step` after `time` if `side` is 1, or before it if `side` is -1."""
    nearest = round(time / step)
    is_beyond = side * from_steps(nearest, step) > side * time
    return from_steps(nearest if is_beyond else nearest + side, step)


def _times(cells: list[str], form: str) -> dict[str, int]:
    times = {}
    for cell in cells:
        with contextlib.suppress(ValueError):
            times[cell] = seconds(datetime.datetime.strptime(cell, form))
    return times
