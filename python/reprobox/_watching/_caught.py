"""Notice the exceptions that a program handles, since one of them may be the reason why it then exits.

Tracing every raise would slow the code. But a program that gives up usually prints or logs the reason, and during any
output inside an `except` block, `sys.exc_info` has the exception that is being handled.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import time
import traceback
from typing import Any, Callable

from .._synthetic._random import after_import
from . import _failure, _streams
from ._logged import Logged

# An exception no longer counts as the reason for an exit after this many other lines of output.
_RECENT_LINES = 8
# Describing exceptions may take this many seconds, plus this fraction of the process's time.
_FREE_SECONDS = 0.5
_SHARE = 0.02


class Caught:
    """The last exception that one process handled and reported in its output."""

    def __init__(
        self, sources: _failure.Sources, describe: Callable[[BaseException], _failure.Record], logged: Logged
    ) -> None:
        """Install the hooks. `logged` receives the same events."""
        #: Called with each exception whose traceback is formatted.
        self.relay: Callable[[_failure.Record], None] | None = None
        self._sources, self._describe, self._logged = sources, describe, logged
        # The exception itself is not kept, since its frames may hold a GPU's memory.
        self._last: _failure.Record | None = None
        self._last_id = (0, 0)
        self._lines_since = 0
        self._busy = False
        self._started, self._spent = time.monotonic(), 0.0
        streams = [stream for stream in (sys.stdout, sys.stderr) if hasattr(stream, "__dict__")]
        self._untaps = [_streams.tap(stream, "write", self._wrote) for stream in streams]
        self._tap_tracebacks()
        after_import("logging", self._tap_logging)

    def forget(self) -> None:
        self._last, self._last_id = None, (0, 0)

    def close(self) -> None:
        """Restore the streams, since Python writes to them while it tears down its modules."""
        while self._untaps:
            self._untaps.pop()()

    def reason_for(self, stop: BaseException | None) -> _failure.Record | None:
        """Return the exception that led to an exit, if one is known. `stop` is the SystemExit, if that was seen."""
        if self._last is not None and self._lines_since <= _RECENT_LINES:
            return self._last
        # Code may also keep the exception in a variable, and look at it after the handler.
        for frame, _ in traceback.walk_tb(stop.__traceback__ if stop else None):
            if self._sources.is_users(frame.f_code.co_filename):
                for value in list(frame.f_locals.values()):
                    if issubclass(type(value), Exception) and self._may_be_reason(value):
                        return self._describe(value)
        return None

    def _may_be_reason(self, error: BaseException) -> bool:
        # Code often reports a missing optional package and then continues.
        optional = isinstance(error, ImportError) and not any(
            frame.f_code.co_name != "<module>" and self._sources.is_users(frame.f_code.co_filename)
            for frame, _ in traceback.walk_tb(error.__traceback__)
        )
        return not optional and _failure.passes_through_users_code(error, self._sources)

    def _wrote(self, text: str) -> None:
        handled = sys.exc_info()[1]
        if handled is not None:
            self._saw(handled, formatted=False)
            self._logged.wrote(text)
        elif self._last is not None:
            failure = self._last["failure"]
            again = (failure["message"].partition("\n")[0] or failure["type"]) in text
            self._lines_since = 0 if again else self._lines_since + text.count("\n")

    def _saw(self, error: BaseException | None, formatted: bool) -> None:
        if self._busy or not isinstance(error, Exception):
            return
        relays = formatted and self.relay is not None
        identity = (id(error), id(error.__traceback__))
        if identity == self._last_id and not relays:
            self._lines_since = 0
            return
        started = time.monotonic()
        if self._spent > _FREE_SECONDS + _SHARE * (started - self._started):
            self.forget()
            return
        self._busy = True
        try:
            self._record(error, identity, relays)
        finally:
            self._busy = False
            self._spent += time.monotonic() - started

    def _record(self, error: BaseException, identity: tuple[int, int], relays: bool) -> None:
        may_be_reason = self._may_be_reason(error)
        if not (may_be_reason or relays):
            return
        record = self._describe(error)
        if may_be_reason:
            self._last, self._last_id, self._lines_since = record, identity, 0
        if relays and self.relay is not None:
            self.relay(record)

    def _tap_tracebacks(self) -> None:
        """Wrap the constructor that every function of `traceback` uses to format an exception."""
        original: Any = traceback.TracebackException.__init__

        @functools.wraps(original)
        def tapped(described: Any, *args: Any, **kwargs: Any) -> None:
            if len(args) > 1 and kwargs.get("_seen") is None:  # causes come with `_seen`
                with contextlib.suppress(Exception):
                    self._saw(args[1], formatted=True)
                    self._logged.formatted(args[1])
            original(described, *args, **kwargs)

        traceback.TracebackException.__init__ = tapped  # type: ignore[method-assign,assignment]

    def _tap_logging(self, logging: Any, _new: bool) -> None:
        factory = logging.getLogRecordFactory()

        def make(*args: Any, **kwargs: Any) -> Any:
            record = factory(*args, **kwargs)
            with contextlib.suppress(Exception):
                self._saw(sys.exc_info()[1], formatted=False)
                self._logged.recorded(record)
            return record

        logging.setLogRecordFactory(make)
