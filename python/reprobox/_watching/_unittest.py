"""Journal how each of unittest's tests ends, in any watched process that imports it.

It listens to the methods of `TestResult`, which are in no test's traceback. pytest has a result of its own.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import traceback
from typing import Any, Callable

from .._synthetic._random import after_import
from . import _witness

_MAX_FAILED_SUBTESTS = 20
_joined = False


def join() -> None:
    """Follow unittest's tests, if this process ever imports it."""
    global _joined  # noqa: PLW0603
    if not _joined:
        _joined = True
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
        witness = _witness.current
        # A bundle that names no test is judged by how its program ends, as it was captured.
        if witness is not None and any(map(witness.settings.get, ("capturing", "test", "all_tests"))):
            with contextlib.suppress(Exception):
                listener(witness, *args, **kwargs)
        return original(*args, **kwargs)

    setattr(holder, name, tapped)


class _Outcomes:
    """Each public method takes the witness, and then the arguments of the function that it listens to."""

    def __init__(self, unittest: Any) -> None:
        self._unittest = unittest
        self._running: Any = None
        self._outcome = ""
        self._failures = 0
        self._passed: set[str] = set()
        self._teardowns: dict[str, None] = {}
        # The loader puts an exception of its own in place of each that it meets.
        self._load_errors: list[tuple[BaseException, str, Any]] = []

    def not_loaded(self, witness: _witness.Witness, name: str, substitute: BaseException, *_rest: Any) -> None:
        error = sys.exc_info()[1] or substitute
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == "<module>")
        module = next((frame.f_globals["__name__"] for frame in frames), "")
        name = module if module.rpartition(".")[2] == name else name
        self._load_errors.append((substitute, name, witness.describe(error)))

    def started(self, witness: _witness.Witness, _result: Any, test: Any) -> None:
        # A test may run others, which are then a part of it.
        if witness.test or type(test).__module__ == "unittest.loader":
            return
        name = test.id()
        self._running, self._outcome, self._failures = test, "", 0
        module = type(test).__module__
        parts = module.split(".")
        packages = (".".join(parts[: i + 1]) for i in range(len(parts)))
        self._pass(witness, *packages, parts[-1], f"setUpModule ({module})")
        self._teardowns[f"tearDownModule ({module})"] = None
        if not getattr(type(test), "__unittest_skip__", False):
            self._pass(witness, f"setUpClass ({module}.{type(test).__qualname__})")
            self._teardowns[f"tearDownClass ({module}.{type(test).__qualname__})"] = None
        witness.test = name
        if witness.reads is not None:
            witness.reads.begin()
        _write(witness, name, "running")

    def stopped(self, witness: _witness.Witness, _result: Any, test: Any) -> None:
        if test is self._running:
            name, witness.test, self._running = witness.test, "", None
            # An interrupt leaves a test with no outcome.
            if self._outcome and not self._failures:
                _write(witness, name, self._outcome)

    def passed(self, _witness: _witness.Witness, _result: Any, test: Any) -> None:
        if test is self._running:
            self._outcome = self._outcome or "passed"

    def skipped(self, witness: _witness.Witness, _result: Any, test: Any, *_why: Any, **_named: Any) -> None:
        if self._is_running(test):
            self._outcome = "skipped"
        elif not witness.test:
            _write(witness, test.id(), "skipped", collecting=not isinstance(test, self._unittest.TestCase))

    def passed_unexpectedly(self, witness: _witness.Witness, result: Any, test: Any) -> None:
        self.failed(witness, result, test, (None, AssertionError("unexpected success"), None))

    def subtest_ended(self, witness: _witness.Witness, result: Any, test: Any, _subtest: Any, err: Any) -> None:
        if err is not None:
            self.failed(witness, result, test, err)

    def failed(self, witness: _witness.Witness, _result: Any, test: Any, err: Any) -> None:
        if self._is_running(test):
            self._failures += 1
            if self._failures <= _MAX_FAILED_SUBTESTS:
                _write(witness, witness.test, "failed", raised=witness.describe(err[1]))
        elif not witness.test:  # a module that did not load, or the fixture of a class or a module
            known = ((name, raised) for substitute, name, raised in self._load_errors if substitute is err[1])
            name, raised = next(known, None) or (test.id(), witness.describe(err[1]))
            _write(witness, name, "failed", raised=raised, collecting=True)

    def run_ended(self, witness: _witness.Witness, _result: Any) -> None:
        if not witness.test:
            if sys.exc_info()[1] is None:
                self._pass(witness, *self._teardowns)
            self._passed, self._teardowns, self._load_errors = set(), {}, []

    def _is_running(self, test: Any) -> bool:
        is_subtest = type(test).__name__ == "_SubTest"
        return self._running is (test.test_case if is_subtest else test)

    def _pass(self, witness: _witness.Witness, *steps: str) -> None:
        """unittest reports loading and fixtures only if they fail, so a later step stands for their passing."""
        for step in steps:
            if step not in self._passed:
                self._passed.add(step)
                _write(witness, step, "passed", collecting=True)


def _write(witness: _witness.Witness, test: str, outcome: str, **fields: Any) -> None:
    witness.write_test(test, outcome, runner="unittest", **fields)
