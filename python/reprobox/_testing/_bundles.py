"""`pytest --reprobox`: watch the session, and then write a bundle for each distinct failure."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from typing import Any, Callable, Generator

import pytest

from .. import _binary
from .._watching import _excerpt, _run
from .._watching._journal import Journal
from .._watching._store import JournalFolder
from .._watching._watcher import Watcher
from . import _options
from ._options import OPTION

_MAX_LISTED_CASES = 5
_CONFTEST = "conftest.py"
_OUTSIDE_TESTS = (
    "pytest failed outside any test, so there is no bundle\nhint: run `reprobox capture -- pytest ...` to make one"
)


class Bundles:
    """Does nothing without the option, in xdist's workers, and under `reprobox capture` or a replay."""

    def __init__(self) -> None:
        self._journal: Journal | None = None
        self._cleanup = contextlib.ExitStack()
        self._folder = ""
        self._arguments: list[str] = []
        self._flags: list[str] = []
        self._printed: dict[str, str] = {}
        #: Maps the id of each failure to the pytest argument that selects only that test or folder.
        self._failed: dict[str, str] = {}
        self._notices: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        self._read_option(early_config, args)
        outcome = yield
        if early_config.known_args_namespace.reprobox is not None:  # each conftest.py has added its options by now
            unknown = parser.parse_known_and_unknown_args(args)[1]
            args[:] = _options.add_prefix(args, unknown)
            self._arguments = _options.without(_options.add_prefix(early_config.invocation_params.args, unknown))
            self._flags = _options.capture_flags(parser.parse_known_args(args))
        if outcome.excinfo and not self._conftest_failed(outcome.excinfo[1]):
            self.pytest_internalerror()

    def _read_option(self, early_config: Any, args: list[str]) -> None:
        known = early_config.known_args_namespace
        folder = known.reprobox
        if OPTION in args:  # what follows the bare option is a test's path, not the folder
            at = args.index(OPTION)
            if args[at + 1 : at + 2] == [folder]:
                known.file_or_dir.append(folder)
            args[at], folder = f"{OPTION}={os.curdir}", os.curdir
        if folder is None or _run.current is not None or "PYTEST_XDIST_WORKER" in os.environ:
            return
        self._folder = os.path.abspath(os.path.expanduser(folder))
        if os.path.exists(self._folder) and not os.path.isdir(self._folder):
            raise pytest.UsageError(f"{OPTION}={folder}: the path is not a folder")
        early_config.add_cleanup(self._cleanup.close)
        # No summary is printed after an error in a conftest.py that is loaded first, or with --no-summary.
        early_config.add_cleanup(lambda: self._report(early_config, print))
        try:
            self._start(early_config)
        except Exception as error:
            self._cleanup.close()
            self._journal = None
            self._notices.append(f"the journal could not start ({error}), so there are no bundles")

    def _start(self, config: Any) -> None:
        journal_folder = JournalFolder([])
        self._cleanup.callback(journal_folder.remove)
        journal = self._journal = Journal(
            journal_folder.path, {"kind": "command", "name": "pytest"}, {}, {"module": "pytest"}
        )
        self._cleanup.callback(journal.close)
        journal.observe()
        journal.watch_children()
        journal.watch_inputs()
        self._cleanup.callback(Watcher(journal.observe_imports).stop)
        cell = _excerpt.starting_cell({"module": "pytest"})
        journal.begin(cell, cell, "<cell 1>")
        settings = getattr(config, "inipath", None)
        if settings is not None and journal.monitor.reads is not None:  # pytest has read it already
            journal.monitor.reads.on_event("open", (settings, "r", os.O_RDONLY))

    def pytest_internalerror(self) -> None:
        if self._journal is not None:
            self._notices.append(_OUTSIDE_TESTS)

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if not node.nodeid:
            self._conftest_failed(call.excinfo.value)

    def _conftest_failed(self, error: Any) -> bool:
        is_conftests = type(error).__name__ == "ConftestImportFailure"
        if is_conftests:
            self._failed[_CONFTEST] = os.path.dirname(str(error.path))
        return is_conftests

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and report.nodeid:
            self._failed[report.nodeid] = report.nodeid
            if "--outputs" in self._flags:
                self._printed[report.nodeid] = report.capstdout

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any, config: Any) -> None:
        self._report(config, terminalreporter.write_line)

    def _report(self, config: Any, write_line: Callable[[str], None]) -> None:
        """Write the bundles and report them. A second call does nothing."""
        journal, self._journal = self._journal, None
        notices, self._notices = self._notices, []
        failed = list(self._failed) if journal is not None else []
        if failed or notices:
            write_line(" reprobox ".center(shutil.get_terminal_size().columns, "="))
        for line in notices:
            write_line(line)
        if journal is None or not failed:
            return
        journal.end(None)
        groups = _distinct(failed, journal)
        for test, *others in groups:
            try:
                output = self._bundle(journal, test, config, brief=len(groups) > 1)
            except Exception as error:
                output = f"no bundle was made: {error}"
            write_line(f"{test}: {output}".rstrip())
            if others:
                write_line(f"  The same failure is in {len(others)} more: {_listed(others)}")
        if len(groups) > 1:
            write_line("`reprobox inspect BUNDLE` shows what a bundle contains. Check it before you attach it.")

    def _bundle(self, journal: Journal, test: str, config: Any, brief: bool) -> str:
        os.makedirs(self._folder, exist_ok=True)
        with open(os.path.join(journal.folder, "stdout.log"), "w", encoding="utf-8", errors="replace") as log:
            log.write(self._printed.get(test, ""))
        flags = ["--journal", journal.folder, f"--test={test}", f"--output={self._folder}", *self._flags]
        if not brief or any(flag.startswith("--attach") for flag in flags):
            return _binary.run(["capture", *flags, "--", *self._arguments_for(test, config)])
        output = _binary.run(["capture", "--json", *flags, "--", *self._arguments_for(test, config)])
        captured = json.loads(output)
        return f"{os.path.relpath(captured['path'])} (check: {captured.get('check', {}).get('verdict') or 'not run'})"

    def _arguments_for(self, test: str, config: Any) -> list[str]:
        """Return the session's arguments, with one test in place of its paths."""
        arguments = self._arguments[::-1]
        # After an error in the first conftest.py files, pytest has read only the options that it knows itself.
        options = config.option if hasattr(config.option, "file_or_dir") else config.known_args_namespace
        for path in options.file_or_dir:
            if path in arguments:  # the last one, since an option's value may be the same word
                arguments.remove(path)
        in_one_process = ["-n", "0"] if getattr(options, "numprocesses", None) else []
        file, separator, rest = self._failed[test].partition("::")
        from_here = os.path.relpath(
            os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), file),
            str(config.invocation_params.dir),
        )
        return [*reversed(arguments), *in_one_process, from_here + separator + rest]


def _distinct(failed: list[str], journal: Journal) -> list[list[str]]:
    """Group the tests that fail for the same reason. A test whose process died has no exception to compare."""
    try:
        groups: list[list[str]] = json.loads(_binary.run(["distinct-failures", journal.folder])) or []
    except _binary.CaptureError:  # no bundle can be made either, and each attempt reports why
        groups = []
    known = set(failed)
    groups = [kept for kept in ([test for test in group if test in known] for group in groups) if kept]
    grouped = {test for group in groups for test in group}
    return groups + [[test] for test in failed if test not in grouped]


def _listed(tests: list[str]) -> str:
    """List tests by name. For a test with many parametrized cases, give only their number."""
    cases: dict[str, list[str]] = {}
    for test in tests:
        cases.setdefault(test.partition("[")[0], []).append(test)
    return ", ".join(
        ", ".join(each) if len(each) <= _MAX_LISTED_CASES else f"{len(each)} cases of {function}"
        for function, each in cases.items()
    )
