"""Count how often each target begins, completes and raises.

Only the frames of the targets' own functions are traced, and only for as long as a count can still matter.
"""

from __future__ import annotations

import dis
import sys
from types import FrameType
from typing import Any, Callable

from . import _hidden_trace
from ._counts import Counts
from ._matcher import TargetMatcher
from ._targets import Target, is_statement

_RETURNS = frozenset(dis.opmap[name] for name in ("RETURN_VALUE", "RETURN_CONST") if name in dis.opmap)
_COROUTINE = 0x80 | 0x200  # inspect's flags for code that awaits, without the cost of importing it
_NO_FAILURES = (StopIteration, StopAsyncIteration, GeneratorExit)
# Before Python 3.11, a frame's variables are copied before each event and written back after it. That would undo what
# another thread has set in a shared closure meanwhile. Reading `f_locals` makes the copy anew, so it comes last.
_WRITES_BACK = sys.version_info < (3, 11)


class Tracer:
    """The trace function of one process's threads."""

    def __init__(self, matcher: TargetMatcher, counts: Counts, max_events: int, is_wanted: Callable[[], bool]) -> None:
        """Give up after `max_events` events in the failing code. Count only while `is_wanted` returns True."""
        self.matcher, self.counts = matcher, counts
        self.done = False
        #: How many executions of each target are under way, by its index.
        self.active: dict[int, int] = {}
        self._innermost = matcher.statements[-1] if matcher.statements else None
        self._events_left, self._is_wanted = max_events, is_wanted
        self._reached = self._innermost is None

    def on_call(self, frame: FrameType, _event: str, _arg: Any) -> Callable[..., Any] | None:
        local = None
        if self.done:
            self.stop()
        elif frame.f_code.co_name in self.matcher.names:
            local = self._enter(frame)
        if _WRITES_BACK and frame.f_code.co_freevars:
            frame.f_locals  # noqa: B018
        return local

    def _enter(self, frame: FrameType) -> Callable[..., Any] | None:
        if isinstance(frame.f_trace, (_Statements, _Function)):  # a generator or a coroutine resumes
            return frame.f_trace.resumed()
        targets = self.matcher.of(frame)
        if not targets or not self._is_wanted():
            return None
        if not is_statement(targets[0]):
            return self._enter_function(frame, targets[0])
        targets = [each for each in targets if self._may_be_called(each) and self.matcher.has_same_callers(frame, each)]
        for target in targets:
            self.counts.called(target["index"])
        return _Statements(self, targets) if targets else None

    def _may_be_called(self, target: Target) -> bool:
        """A quick check that avoids walking the stack, for a function that other code calls often."""
        return not target["direct"] or any(self.active.values())

    def _enter_function(self, frame: FrameType, target: Target) -> _Function | None:
        statement = self._innermost
        if statement and statement["traceback"] == target["traceback"] and not self.active.get(statement["index"]):
            return None
        if self.active.get(target["index"]):  # a decorator's wrapper can nest, and only the outermost call counts
            return None
        frame.f_trace_lines = False
        return _Function(self, target).resumed()

    def begin(self, target: Target) -> None:
        self.active[target["index"]] = self.active.get(target["index"], 0) + 1
        self.counts.begun(target["index"])
        self._reached = self._reached or target is self._innermost

    def finish(self, target: Target, raised: bool) -> None:
        self.active[target["index"]] -= 1
        if raised:
            self.counts.raised(target["index"])
            return
        self.counts.completed(target["index"])
        if target is self._innermost and not target["repeats"]:
            self.stop()

    def count_event(self) -> None:
        """Count an event against the limit. Tracing slows a tight loop tenfold."""
        if self._reached:
            self._events_left -= 1
            if self._events_left < 0 and not self.done:
                self.counts.give_up()
                self.stop()

    def stop(self) -> None:
        self.done = True
        if _hidden_trace.gettrace() == self.on_call:
            _hidden_trace.settrace(None)


def _fails(error: BaseException) -> bool:
    return not isinstance(error, _NO_FAILURES) and not (isinstance(error, SystemExit) and not error.code)


def _returns(frame: FrameType) -> bool:
    """Return whether a "return" event is a real return. An exception or a suspension causes the same event."""
    return frame.f_code.co_code[frame.f_lasti] in _RETURNS


class _Function:
    """Traces one call of a library's function."""

    def __init__(self, tracer: Tracer, target: Target) -> None:
        self._tracer, self._target = tracer, target
        self._failed = self._inside = False

    def resumed(self) -> _Function:
        if not self._inside:
            self._inside, self._failed = True, False
            self._tracer.begin(self._target)
        return self

    def __call__(self, frame: FrameType, event: str, arg: Any) -> _Function:
        if event == "exception":
            self._failed = _fails(arg[1])
        elif event == "return" and self._inside and not self._tracer.done:
            returns = _returns(frame)
            if returns or self._failed or not frame.f_code.co_flags & _COROUTINE:
                self._inside = False
                self._tracer.finish(self._target, raised=self._failed and not returns)
                self._tracer.count_event()
        if _WRITES_BACK:
            frame.f_locals  # noqa: B018
        return self


class _Statements:
    """Traces one call of a user's function, or one run of a module."""

    def __init__(self, tracer: Tracer, targets: list[Target]) -> None:
        self._tracer, self._targets = tracer, targets
        self._until = max(target["until"] for target in targets)
        # The statement that is running, the offset at which it began, and whether an exception has been seen in it.
        self._inside: Target | None = None
        self._offset, self._failed = 0, False

    def resumed(self) -> _Statements:
        return self

    def __call__(self, frame: FrameType, event: str, arg: Any) -> _Statements:
        if self._tracer.done:
            frame.f_trace_lines = False
        elif event == "line":
            self._on_line(frame)
        elif event == "exception":
            self._failed = self._failed or _fails(arg[1])
        elif event == "return" and self._inside is not None:
            returns = _returns(frame)
            if returns or self._failed or not frame.f_code.co_flags & _COROUTINE:
                self._leave(self._inside, raised=self._failed and not returns)
        if _WRITES_BACK:
            frame.f_locals  # noqa: B018
        return self

    def _on_line(self, frame: FrameType) -> None:
        line, inside = frame.f_lineno or 0, self._inside
        if inside is not None:
            # Before Python 3.10, the body of a `while True` jumps straight back to its own start.
            again = inside["simple"] and frame.f_lasti <= self._offset
            if again or not inside["first"] <= line <= inside["last"]:
                self._leave(inside, self._failed and any(first <= line <= last for first, last in inside["handlers"]))
        if self._inside is None and not self._tracer.done:
            for target in self._targets:
                if target["first"] <= line <= target["last"]:
                    self._inside, self._offset, self._failed = target, frame.f_lasti, False
                    self._tracer.begin(target)
            if line > self._until:
                frame.f_trace_lines = False
        self._tracer.count_event()

    def _leave(self, target: Target, raised: bool) -> None:
        self._inside = None
        self._tracer.finish(target, raised)
