"""Start and stop counting in one process of a run."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from typing import Any, Callable

from .._watching import _monitor
from .._watching._watcher import Watcher
from . import _hidden_trace
from ._counts import Counts
from ._loops import Sampler
from ._matcher import TargetMatcher
from ._targets import find_targets
from ._tracer import Tracer

# Tracing this many events takes about two seconds.
_MAX_EVENTS = 2_000_000
# A run may be killed at any time, so its loaded modules are written to the journal at this interval.
_OBSERVE_SECONDS = 0.5


def make_plan(program: dict[str, Any]) -> dict[str, Any] | None:
    """Return what a run's processes should count, as JSON-compatible data, or None if there is nothing to count."""
    if "counting" not in program:
        return None
    starts, test = program["counting"].get("starts", ()), program.get("test", "")
    frames = [
        dict(frame, traceback=sum(start <= index for start in starts))
        for index, frame in enumerate(program.get("watched", ()))
    ]
    cells = [cell.get("code", "") for cell in program["cells"]]
    targets = find_targets(frames, cells, program.get("changed", ()), in_test=bool(test))
    return dict(program["counting"], targets=targets, test=test)


class Counter:
    def __init__(self, folder: str, plan: dict[str, Any], observe: Callable[[], None]) -> None:
        """Trace new threads from now on. `observe` journals what the process has loaded."""
        self._plan, self._observe = plan, observe
        self._matcher, self._counts = TargetMatcher(plan["targets"]), Counts(folder, plan["targets"])
        self._tracer = Tracer(self._matcher, self._counts, 0 if plan.get("once") else _MAX_EVENTS, self._is_wanted)
        self._tracer.done = plan.get("untraced", False) or not plan["targets"]
        self._is_tracing = False
        self._watcher: Watcher | None = None
        if not self._tracer.done:
            threading.settrace(self._tracer.on_call)
            _hidden_trace.hide(self._tracer.on_call, lambda: not self._tracer.done, self._counts.give_up)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def start(self, is_main: bool = False) -> None:
        """Count in this thread too. The main process always creates its file, which lists what is counted."""
        if is_main:
            self._counts.open()
        self._trace()
        if self._plan.get("sampled"):
            sampler = Sampler(self._matcher, self._counts, anywhere=self._plan.get("untraced", False))
            self._watcher = Watcher(sampler.sample, self._observing())

    def end(self) -> None:
        """Stop counting. Mark the counts as incomplete if another tracer, such as coverage's, has replaced ours."""
        if self._is_tracing and not self._tracer.done and _hidden_trace.gettrace() != self._tracer.on_call:
            self._counts.give_up()
        self._tracer.stop()
        if self._watcher is not None:
            self._watcher.stop()
            self._watcher = None

    def _trace(self) -> None:
        if self._tracer.done:
            if self._plan.get("untraced"):
                self._counts.give_up()
        elif _hidden_trace.gettrace() is None:
            self._is_tracing = True
            _hidden_trace.settrace(self._tracer.on_call)
        elif _hidden_trace.gettrace() != self._tracer.on_call:
            self._counts.give_up()

    def _is_wanted(self) -> bool:
        """Return False while a test other than the failing one runs, since it may run the same code."""
        running = _monitor.current.test if _monitor.current is not None else ""
        # A masked test id matches every parametrized case that starts the same way.
        before, masked, _ = self._plan["test"].partition("zq")
        return not before or not running or (running.startswith(before) if masked else running == before)

    def _observing(self) -> Callable[[], None]:
        due = time.monotonic() + _OBSERVE_SECONDS

        def observe() -> None:
            nonlocal due
            if time.monotonic() > due:
                self._observe()
                due = time.monotonic() + _OBSERVE_SECONDS

        return observe

    def _forked(self) -> None:
        self._counts.forget()
        self._watcher, self._observe = None, lambda: None
        with contextlib.suppress(RuntimeError):  # no thread can start
            if self._plan.get("in_worker"):
                self.start()
            elif not self._plan.get("untraced"):
                self._trace()
