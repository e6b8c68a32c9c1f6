"""Journal how each unittest test ends, in any watched process that imports unittest.

It wraps the methods of `TestResult`, which appear in no test's traceback. pytest uses its own result class.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import traceback
from typing import Any, Callable

from .._synthetic._random import after_import
from . import _monitor

_MAX_FAILED_SUBTESTS = 20
_installed = False


def install() -> None:
    """Record unittest's tests, if this process ever imports it."""
    global _installed  # noqa: PLW0603
    if not _installed:
        _installed = True
        after_import("unittest", lambda unittest, _new: _listen(unittest))


def _listen(unittest: Any) -> None:
    with contextlib.suppress(AttributeError):  # the user may have a module of that name
        outcomes = _Outcomes(unittest)
        listeners: dict[str, Callable[..., None]] = {
            "startTest": outcomes.started,
            "stopTest": outcomes.stopped,
            "addSuccess": outcomes.passed,
            "addError": outcomes.failed,
            "addFailure": outcomes.failed,
            "addSubTest": outcomes.subtest_ended,
            "addSkip": outcomes.skipped,
            "addExpectedFailure": outcomes.skipped,
            "addUnexpectedSuccess": outcomes.passed_unexpectedly,
            "stopTestRun": outcomes.run_ended,
        }
        for method, listener in listeners.items():
            _tap(unittest.TestResult, method, listener)
        _tap(unittest.loader, "_make_failed_test", outcomes.not_loaded)


def _tap(holder: Any, name: str, listener: Callable[..., None]) -> None:
    original = getattr(holder, name)

    @functools.wraps(original)
    def tapped(*args: Any, **kwargs: Any) -> Any:
        monitor = _monitor.current
        # A bundle that names no test is judged by how its program ends, as it was captured.
        if monitor is not None and any(map(monitor.settings.get, ("capturing", "test", "all_tests"))):
            with contextlib.suppress(Exception):
                listener(monitor, *args, **kwargs)
        return original(*args, **kwargs)

    setattr(holder, name, tapped)


class _Outcomes:
    """Each public method takes the monitor, followed by the arguments of the function that it wraps."""

    def __init__(self, unittest: Any) -> None:
        self._unittest = unittest
        self._running: Any = None
        self._outcome = ""
        self._failures = 0
        self._passed: set[str] = set()
        self._teardowns: dict[str, None] = {}
        # The loader replaces each exception with one of its own.
        self._load_errors: list[tuple[BaseException, str, Any]] = []

    def not_loaded(self, monitor: _monitor.Monitor, name: str, substitute: BaseException, *_rest: Any) -> None:
        error = sys.exc_info()[1] or substitute
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == "<module>")
        module = next((frame.f_globals["__name__"] for frame in frames), "")
        name = module if module.rpartition(".")[2] == name else name
        self._load_errors.append((substitute, name, monitor.describe(error)))

    def started(self, monitor: _monitor.Monitor, _result: Any, test: Any) -> None:
        # A test may run others, which are then a part of it.
        if monitor.test or type(test).__module__ == "unittest.loader":
            return
        name = test.id()
        self._running, self._outcome, self._failures = test, "", 0
        module = type(test).__module__
        parts = module.split(".")
        packages = (".".join(parts[: i + 1]) for i in range(len(parts)))
        self._pass(monitor, *packages, parts[-1], f"setUpModule ({module})")
        self._teardowns[f"tearDownModule ({module})"] = None
        if not getattr(type(test), "__unittest_skip__", False):
            self._pass(monitor, f"setUpClass ({module}.{type(test).__qualname__})")
            self._teardowns[f"tearDownClass ({module}.{type(test).__qualname__})"] = None
        monitor.test = name
        if monitor.reads is not None:
            monitor.reads.begin()
        _write(monitor, name, "running")

    def stopped(self, monitor: _monitor.Monitor, _result: Any, test: Any) -> None:
        if test is self._running:
            name, monitor.test, self._running = monitor.test, "", None
            # An interrupt leaves a test with no outcome.
            if self._outcome and not self._failures:
                _write(monitor, name, self._outcome)

    def passed(self, _monitor: _monitor.Monitor, _result: Any, test: Any) -> None:
        if test is self._running:
            self._outcome = self._outcome or "passed"

    def skipped(self, monitor: _monitor.Monitor, _result: Any, test: Any, *_why: Any, **_named: Any) -> None:
        if self._is_running(test):
            self._outcome = "skipped"
        elif not monitor.test:
            _write(monitor, test.id(), "skipped", collecting=not isinstance(test, self._unittest.TestCase))

    def passed_unexpectedly(self, monitor: _monitor.Monitor, result: Any, test: Any) -> None:
        self.failed(monitor, result, test, (None, AssertionError("unexpected success"), None))

    def subtest_ended(self, monitor: _monitor.Monitor, result: Any, test: Any, _subtest: Any, err: Any) -> None:
        if err is not None:
            self.failed(monitor, result, test, err)

    def failed(self, monitor: _monitor.Monitor, _result: Any, test: Any, err: Any) -> None:
        if self._is_running(test):
            self._failures += 1
            if self._failures <= _MAX_FAILED_SUBTESTS:
                _write(monitor, monitor.test, "failed", raised=monitor.describe(err[1]))
        elif not monitor.test:  # a module that did not load, or the fixture of a class or a module
            known = ((name, raised) for substitute, name, raised in self._load_errors if substitute is err[1])
            name, raised = next(known, None) or (test.id(), monitor.describe(err[1]))
            _write(monitor, name, "failed", raised=raised, collecting=True)

    def run_ended(self, monitor: _monitor.Monitor, _result: Any) -> None:
        if not monitor.test:
            if sys.exc_info()[1] is None:
                self._pass(monitor, *self._teardowns)
            self._passed, self._teardowns, self._load_errors = set(), {}, []

    def _is_running(self, test: Any) -> bool:
        is_subtest = type(test).__name__ == "_SubTest"
        return self._running is (test.test_case if is_subtest else test)

    def _pass(self, monitor: _monitor.Monitor, *steps: str) -> None:
        """Record steps as passed. unittest reports loading and fixtures only if they fail, so success is inferred."""
        for step in steps:
            if step not in self._passed:
                self._passed.add(step)
                _write(monitor, step, "passed", collecting=True)


def _write(monitor: _monitor.Monitor, test: str, outcome: str, **fields: Any) -> None:
    monitor.write_test(test, outcome, runner="unittest", **fields)
