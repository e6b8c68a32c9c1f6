"""Journal the exceptions that a program logs and survives, as a server does when a request fails.

Each is written as it is logged, since such a program is usually killed. Go decides whether one is the failure.
"""

from __future__ import annotations

import re
import sys
import time
import traceback
from typing import Any, Callable, Protocol

from . import _awaited, _failure, _recovery

# How the program reported an exception: below the warning level, in passing, as expected, or as an error.
_DEBUG, _MENTIONED, _EXPECTED, _ERROR = "debug", "mentioned", "expected", "error"
_WARNING_LEVEL, _ERROR_LEVEL = 30, 40
_RECOVERS = re.compile(r"(?i)\bretry|\btry(ing)? again|\bfall(ing)?[ -]?back|\boptional\b")
_MAX_GROUPS = 100
# A repeat is written only after this many seconds and this fraction of the time since the first occurrence, so that a
# flood of errors stays small.
_PAUSE = 0.05
_PAUSE_SHARE = 0.1


class _Monitor(Protocol):
    """What `Logged` needs from its owner. A forked child replaces `write` and `observe`, so they are never cached."""

    folder: str
    settings: dict[str, Any]
    sources: _failure.Sources
    write: Callable[..., None]
    observe: Callable[[], None]

    def describe(self, error: BaseException) -> _failure.Record: ...


class _Group:
    """The exceptions that have the same type and traceback."""

    def __init__(self, number: int, severity: str) -> None:
        self.number, self.severity = number, severity
        self.first = self.written = 0.0


class Logged:
    """Receives one process's output and log records. Callers must catch its exceptions."""

    def __init__(self, monitor: _Monitor) -> None:
        self._monitor = monitor
        self._groups: dict[tuple[Any, ...], _Group] = {}
        self._busy = False

    def forget(self) -> None:
        self._groups, self._busy = {}, False

    def wrote(self, text: str) -> None:
        error = sys.exc_info()[1]
        if error is None:
            return
        if "Traceback" in text:
            self._saw(error, _ERROR)
        elif _RECOVERS.search(text):
            self._saw(error, _EXPECTED)
        elif type(error).__name__ in text or any(type(word) is str and word and word in text for word in error.args):
            self._saw(error, _MENTIONED)

    def recorded(self, record: Any) -> None:
        attached = record.exc_info[1] if type(record.exc_info) is tuple else None
        error = sys.exc_info()[1] if attached is None else attached
        if error is None:
            return
        if type(record.msg) is str and _RECOVERS.search(record.msg):
            self._saw(error, _EXPECTED, overrules=True)
        elif record.levelno < _WARNING_LEVEL:
            self._saw(error, _DEBUG)
        elif record.levelno < _ERROR_LEVEL:
            self._saw(error, _EXPECTED)
        else:
            self._saw(error, _ERROR, overrules=True)

    def formatted(self, error: BaseException) -> None:
        """Handle a traceback that is being formatted. Libraries also format one just to pass an exception on."""
        if error.__traceback__ is not None and self._is_users(error.__traceback__.tb_frame):
            self._saw(error, _ERROR)

    def on_uncaught(self, error: BaseException) -> None:
        """Handle the exception that ends a child process, whose parent may keep running."""
        self._saw(error, _ERROR)

    def _saw(self, error: BaseException, severity: str, overrules: bool = False) -> None:
        settings = self._monitor.settings
        if self._busy or not isinstance(error, Exception) or not (settings.get("capturing") or settings.get("logged")):
            return
        key = (type(error), *((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)))
        if key not in self._groups and len(self._groups) >= _MAX_GROUPS:
            return
        group, now = self._groups.setdefault(key, _Group(len(self._groups), severity)), time.monotonic()
        # A record's level also holds for the traceback that its handlers go on to print.
        changed = group.severity != severity and (overrules or group.severity == _MENTIONED)
        if changed:
            group.severity = severity
        is_due = now - group.written > max(_PAUSE, _PAUSE_SHARE * (group.written - group.first))
        if group.severity == _DEBUG or not (changed or is_due):
            return
        self._busy = True
        try:
            self._write(error, group)
        finally:
            self._busy = False
            group.written = time.monotonic()
            group.first = group.first or group.written

    def _write(self, error: Exception, group: _Group) -> None:
        frames = list(traceback.walk_tb(error.__traceback__))
        if not frames:
            return
        monitor, (handler, line) = self._monitor, frames[0]
        is_users = _failure.passes_through_users_code(error, monitor.sources)
        awaited = monitor.settings.get("logged")
        # Libraries log many errors that they have handled, especially while they are imported.
        if not awaited and not is_users and (group.severity != _ERROR or _is_importing()):
            return
        record = monitor.describe(error)
        filename = handler.f_code.co_filename
        source, offset = monitor.sources.text(filename), monitor.sources.find(filename)[2]
        is_planned = _recovery.is_planned(source, line - offset, isinstance(error, ImportError))
        match = _awaited.match(awaited, record["failure"], monitor.sources) if awaited else ""
        monitor.write(
            "logged",
            place=group.number,
            expected=group.severity != _ERROR or is_planned,
            unhandled=not self._is_users(handler) and not filename.endswith(("runpy.py", "runpy>")),
            awaited=match,
            **record,
        )
        monitor.observe()
        if match:
            _awaited.write_marker(monitor.folder, match)

    def _is_users(self, frame: Any) -> bool:
        return self._monitor.sources.is_users(frame.f_code.co_filename)


def _is_importing() -> bool:
    stack = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in stack)
