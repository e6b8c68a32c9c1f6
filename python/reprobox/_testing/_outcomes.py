"""Journal how each test ends, in any watched process that runs pytest."""

from __future__ import annotations

import contextlib
import faulthandler
from typing import Any, Generator

import pytest
from _pytest.reports import CollectReport

from .._watching import _child, _monitor

Wrapper = Generator[None, Any, None]


def _selected_test() -> str:
    """Return the one test that is to run, or "" if all are."""
    settings = _monitor.current.settings if _monitor.current is not None else {}
    return str(settings["test"]) if settings.get("test_alone") else ""


class Outcomes:
    """These hooks never raise into pytest, and during a capture they change nothing."""

    def __init__(self) -> None:
        # A test that has failed or been skipped keeps that outcome through its teardown.
        self._settled = ""

    def pytest_configure(self, config: Any) -> None:
        if _monitor.current is not None and _monitor.current.settings.get("test"):
            config.option.continue_on_collection_errors = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """When one test runs alone, skip collecting the other files, unless the command selects tests by id."""
        test = _selected_test()
        is_other = type(collector) is pytest.Module and collector.nodeid != test.partition("::")[0]
        if test and is_other and not any("::" in str(argument) for argument in collector.config.args):
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if _selected_test():
            items[:] = [item for item in items if item.nodeid == _selected_test()]

    def pytest_sessionstart(self, session: Any) -> None:
        # pytest has pointed faulthandler at stderr, where stacks cannot be attributed to a process.
        fd = _child.fault_fd()
        if fd is not None and hasattr(session.config, "workerinput"):
            faulthandler.enable(fd, all_threads=True)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        outcome = yield
        if not outcome.excinfo:
            _write("conftest.py", "passed", collecting=True)
        elif type(outcome.excinfo[1]).__name__ == "ConftestImportFailure":
            _write("conftest.py", "failed", outcome.excinfo[1], collecting=True)

    def pytest_collectreport(self, report: Any) -> None:
        if report.nodeid and not report.failed:
            _write(report.nodeid, report.outcome, collecting=True)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            # pytest wraps an error that is raised while it imports a test file.
            wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__
            # Before pytest 8, the session itself collects a nested conftest.py, and it has no id.
            _write(node.nodeid or "conftest.py", "failed", wrapped or error, collecting=True)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self._settled = ""
        monitor = _monitor.current
        if monitor is not None:
            monitor.test = item.nodeid
            if monitor.reads is not None:
                monitor.reads.begin()
        _write(item.nodeid, "running")
        yield
        if monitor is not None:
            monitor.test = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        reads = _monitor.current and _monitor.current.reads
        if reads:
            reads.test = item.nodeid
        yield
        if reads:
            reads.test = ""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        outcome = yield
        if outcome.excinfo or self._settled == item.nodeid:
            return
        report = outcome.get_result()
        if report.passed and report.when != "teardown":
            return
        self._settled = item.nodeid
        error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
        _write(item.nodeid, report.outcome, error if report.failed else None)


def _write(test: str, outcome: str, error: BaseException | None = None, collecting: bool = False) -> None:
    monitor = _monitor.current
    if monitor is None:
        return
    with contextlib.suppress(Exception):
        fields: dict[str, Any] = {"collecting": True} if collecting else {}
        if error is not None:
            fields["raised"] = monitor.describe(error)
        monitor.write_test(test, outcome, **fields)
