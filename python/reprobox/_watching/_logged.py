"""Journal the exceptions that a program logs and outlives, as a server does when a request fails.

Each is written as it is logged, since such a program is usually killed. Go decides whether one is the failure.
"""

from __future__ import annotations

import re
import sys
import time
import traceback
from typing import Any, Callable, Protocol

from . import _awaited, _failure, _recovery

# How the program spoke of an exception: below a warning, in passing, as expected, or as an error.
_DEBUG, _MENTIONED, _EXPECTED, _ERROR = "debug", "mentioned", "expected", "error"
_WARNING_LEVEL, _ERROR_LEVEL = 30, 40
_RECOVERS = re.compile(r"(?i)\bretry|\btry(ing)? again|\bfall(ing)?[ -]?back|\boptional\b")
_MAX_PLACES = 100
# A repeat is written after this pause, or after this share of the time since the first, so that a flood stays small.
_PAUSE = 0.05
_PAUSE_SHARE = 0.1


class _Witness(Protocol):
    """What `Logged` needs from its owner. A forked child replaces `write` and `observe`, so they are never cached."""

    folder: str
    settings: dict[str, Any]
    sources: _failure.Sources
    write: Callable[..., None]
    observe: Callable[[], None]

    def describe(self, error: BaseException) -> _failure.Record: ...


class _Place:
    """The exceptions of one type that have one traceback."""

    def __init__(self, number: int, tone: str) -> None:
        self.number, self.tone = number, tone
        self.first = self.written = 0.0


class Logged:
    """Hears one process's output and log records. Its callers catch what it raises."""

    def __init__(self, witness: _Witness) -> None:
        self._witness = witness
        self._places: dict[tuple[Any, ...], _Place] = {}
        self._busy = False

    def forget(self) -> None:
        self._places, self._busy = {}, False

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
        """Hear of a traceback that is put into words. Libraries also do that to pass an exception on."""
        if error.__traceback__ is not None and self._is_users(error.__traceback__.tb_frame):
            self._saw(error, _ERROR)

    def uncaught(self, error: BaseException) -> None:
        """Hear of the exception that ends a child, which its parent may outlive."""
        self._saw(error, _ERROR)

    def _saw(self, error: BaseException, tone: str, overrules: bool = False) -> None:
        settings = self._witness.settings
        if self._busy or not isinstance(error, Exception) or not (settings.get("capturing") or settings.get("logged")):
            return
        key = (type(error), *((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)))
        if key not in self._places and len(self._places) >= _MAX_PLACES:
            return
        place, now = self._places.setdefault(key, _Place(len(self._places), tone)), time.monotonic()
        # A record's level also holds for the traceback that its handlers go on to print.
        changed = place.tone != tone and (overrules or place.tone == _MENTIONED)
        if changed:
            place.tone = tone
        is_due = now - place.written > max(_PAUSE, _PAUSE_SHARE * (place.written - place.first))
        if place.tone == _DEBUG or not (changed or is_due):
            return
        self._busy = True
        try:
            self._write(error, place)
        finally:
            self._busy = False
            place.written = time.monotonic()
            place.first = place.first or place.written

    def _write(self, error: Exception, place: _Place) -> None:
        frames = list(traceback.walk_tb(error.__traceback__))
        if not frames:
            return
        witness, (handler, line) = self._witness, frames[0]
        is_users = _failure.passes_through_users_code(error, witness.sources)
        awaited = witness.settings.get("logged")
        # Libraries log much that they have dealt with, most of all as they are imported.
        if not awaited and not is_users and (place.tone != _ERROR or _is_importing()):
            return
        record = witness.describe(error)
        filename = handler.f_code.co_filename
        source, offset = witness.sources.text(filename), witness.sources.find(filename)[2]
        is_planned = _recovery.is_planned(source, line - offset, isinstance(error, ImportError))
        match = _awaited.match(awaited, record["failure"], witness.sources) if awaited else ""
        witness.write(
            "logged",
            place=place.number,
            expected=place.tone != _ERROR or is_planned,
            unhandled=not self._is_users(handler) and not filename.endswith(("runpy.py", "runpy>")),
            awaited=match,
            **record,
        )
        witness.observe()
        if match:
            _awaited.announce(witness.folder, match)

    def _is_users(self, frame: Any) -> bool:
        return self._witness.sources.is_users(frame.f_code.co_filename)


def _is_importing() -> bool:
    stack = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in stack)
