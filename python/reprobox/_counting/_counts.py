"""Keep one process's counts in a memory-mapped file, which can be read while it runs and after it crashes.

The file is an array of doubles: a header, and then a row for each watched frame. Times are seconds since 1970.
internal/machine/journal/progress.go reads it.
"""

from __future__ import annotations

import binascii
import mmap
import os
import sys
import time
from typing import Any, Sequence

from ._targets import Target, is_statement

# The header.
PROGRAM, STARTED, UNCOUNTED, STEPS, LAST_STEP, LAST_WORK = range(6)
_HEADER = 6
# A row.
ROLE, LINE, REPEATS, CALLS, BEGUN, COMPLETED, RAISED, BEFORE_RAISE = range(8)
FIRST_BEGUN, FIRST_COMPLETED, LAST_COMPLETED, LAST_RAISED = range(8, 12)
_ROW = 12
# The roles.
_STATEMENT, _FUNCTION = 1, 2

_now = time.time  # the user's tests may replace it


class Counts:
    """One process's counts. The file is created on the first count, so an unrelated process creates none."""

    def __init__(self, folder: str, targets: Sequence[Target]) -> None:
        self._folder, self._targets = folder, targets
        self._values: Any = None

    def forget(self) -> None:
        """Start a new file, as a forked process must."""
        self._values = None

    def open(self) -> Any:
        if self._values is None:
            rows = max((target["index"] + 1 for target in self._targets), default=0)
            values = self._values = memoryview(self._map(8 * (_HEADER + _ROW * rows))).cast("d")
            values[PROGRAM], values[STARTED] = self._program(), _now()
            for target in self._targets:
                row = _HEADER + _ROW * target["index"]
                values[row + ROLE] = _STATEMENT if is_statement(target) else _FUNCTION
                values[row + LINE] = target.get("first", 0)
                values[row + REPEATS] = bool(target.get("repeats") or target.get("named"))
        return self._values

    def _map(self, size: int) -> Any:
        name = os.path.join(self._folder, f"progress-{os.getpid()}-{time.time_ns()}")
        try:
            descriptor = os.open(name, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
            try:
                os.write(descriptor, bytes(size))  # detect a full disk now, and not as a fault in the mapping
                return mmap.mmap(descriptor, size)
            finally:
                os.close(descriptor)
        except (OSError, ValueError):  # must not reach the user's code
            return bytearray(size)

    def _program(self) -> int:
        """Return a hash that identifies this command and rank in the run. A worker has its parent's arguments."""
        arguments = repr(getattr(sys, "argv", ())).replace(os.path.dirname(self._folder), "")
        ranks = [os.environ.get(name) for name in ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK")]
        return binascii.crc32(ascii((arguments, ranks)).encode())

    def called(self, index: int) -> None:
        self.open()[_HEADER + _ROW * index + CALLS] += 1

    def begun(self, index: int) -> None:
        values, row = self.open(), _HEADER + _ROW * index
        if not values[row + BEGUN]:
            values[row + FIRST_BEGUN] = _now()
        values[row + BEGUN] += 1

    def completed(self, index: int) -> None:
        values, row = self.open(), _HEADER + _ROW * index
        values[row + LAST_COMPLETED] = _now()
        if not values[row + COMPLETED]:
            values[row + FIRST_COMPLETED] = _now()
        values[row + COMPLETED] += 1

    def raised(self, index: int) -> None:
        values, row = self.open(), _HEADER + _ROW * index
        values[row + BEFORE_RAISE], values[row + LAST_RAISED] = values[row + COMPLETED], _now()
        values[row + RAISED] += 1

    def worked(self, is_step: bool) -> None:
        """Record that some loop has advanced. It is a step if that loop is inside the failing statement."""
        values = self.open()
        values[LAST_WORK] = _now()
        if is_step:
            values[LAST_STEP] = _now()
            values[STEPS] += 1

    def give_up(self) -> None:
        """Record that the counts are incomplete."""
        self.open()[UNCOUNTED] = 1
